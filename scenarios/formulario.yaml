name: Formulários declarativos, com e sem toolautosubmit
site: ../kit/site
modes: [nativo, sem]
steps:
  - open: /formulario.html
  - paths:
      tool:
        - tools: { exactly: [buscar_peca, deixar_recado] }
        - call: { tool: buscar_peca, args: { peca: corrente }, result: "corrente: 4 em estoque" }
      screen:
        - fill: { label: Peça, value: corrente }
        - press: Enter
  - expect: { role: status, text: "corrente: 4 em estoque" }
  - paths:
      tool:
        - call: { tool: deixar_recado, args: { recado: Chego às dez }, wait: false }
        - expect: { label: Recado, value: Chego às dez }
        - click: { role: button, name: Enviar recado }
        - await: { result: "Recado enviado: Chego às dez" }
      screen:
        - fill: { label: Recado, value: Chego às dez }
        - click: { role: button, name: Enviar recado }
  - expect: { role: status, text: "Recado enviado: Chego às dez" }
