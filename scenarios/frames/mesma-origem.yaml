name: Um frame da mesma origem
site: ../../kit/site
modes: [nativo, sem]
steps:
  - open: /balcao.html
  - paths:
      tool:
        - get_tools: { exactly: [toggle_layer] }
        - call: { tool: toggle_layer, args: { layer: sauce-layer, action: toggle } }
      screen:
        - click: { frame: { url: /pizza.html }, role: button, name: Pôr molho }
  - expect: { frame: { url: /pizza.html }, css: "#sauce-layer", visible: true }
