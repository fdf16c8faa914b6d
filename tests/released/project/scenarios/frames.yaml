sites:
  main: ../site
  widget: { dir: ../widget, host: localhost }
steps:
  - open: /host.html
  - tools: { frame: widget, exactly: [postage] }
  - get_tools: { from_origins: [widget], exactly: [postage] }
  - get_tools: { frame: { url: { $contains: localhost } }, include: postage }
  - registration: { frame: widget, count: 1 }
  - call: { frame: widget, tool: postage, result: Three coins }
  - click: { frame: widget, role: button }
  - expect: { frame: widget, role: status, text: Three coins }
  - eval: { frame: widget, js: document.title }
  - tree: { frame: widget }
