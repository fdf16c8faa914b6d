name: O queijo entra e sai da pizza
site: ../kit/site
modes: [nativo, sem]
steps:
  - open: /pizza.html
  - paths:
      tool:
        - call:
            tool: toggle_layer
            args: { layer: cheese-layer, action: add }
            result: "Performed add on layer: cheese-layer"
      screen:
        - click: { role: button, name: Pôr queijo }
  # A resposta não basta: a página tem de ter mudado.
  - expect: { css: "#cheese-layer", style: { display: block } }
  - eval: { js: "document.getElementById('cheese-layer').style.display", result: block }
  - paths:
      tool:
        - call:
            tool: toggle_layer
            args: { layer: cheese-layer, action: remove }
            result: "Performed remove on layer: cheese-layer"
      screen:
        - click: { role: button, name: Tirar queijo }
  - expect: { css: "#cheese-layer", style: { display: none } }
