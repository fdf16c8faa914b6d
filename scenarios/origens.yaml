name: Quem vê quais ferramentas entre duas origens
sites:
  main: ../kit/site
  widget: ../kit/site-widget
# As duas coisas que estas regras apontam são de propósito.
rules: { blocked-by-policy: off, third-party-tool: off }
# O nome do erro e o começo da mensagem mudam de uma versão do Chromium para outra.
redact: [{ pattern: "\\w+Error: (Failed to execute 'registerTool' on 'ModelContext': )?", with: "" }]
steps:
  - open: /vitrine.html
  - get_tools: { exactly: [consultar_vitrine] }
  - registration: { frame: widget, count: 2 }
  - get_tools: { frame: widget, exactly: [widget_exposto, widget_privado] }

  - open: /vitrine.html?allow=0
  - registration: { frame: widget, count: 0, error: permissions policy }

  - open: /vitrine.html
  - tools: { exactly: [consultar_vitrine, widget_exposto, widget_privado] }
  - get_tools: { from_origins: [widget], include: [consultar_vitrine], exclude: [widget_privado] }
