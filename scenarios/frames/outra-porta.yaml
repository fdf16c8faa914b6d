name: Um frame em outra porta, no mesmo processo
sites:
  main: ../../kit/site
  widget: ../../kit/site-widget
modes: [nativo, sem]
rules: { third-party-tool: { level: off, tools: [widget_privado] } }
steps:
  - open: /vitrine.html
  - paths:
      tool:
        - tools: { frame: widget, exactly: [widget_exposto, widget_privado] }
        - get_tools: { from_origins: [widget], exactly: [consultar_vitrine, widget_exposto] }
        - call: { frame: widget, tool: widget_exposto, result: { centavos: 1200 } }
      screen:
        - click: { frame: widget, role: button, name: Calcular frete }
  - expect: { frame: widget, role: status, text: "Frete: R$ 12,00" }
