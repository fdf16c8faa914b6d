name: Kale is sown by tool, by screen and by a model
modes: [native, off]
redact: [$.id, $.at]
steps:
  - open: /
  - paths:
      alike: true
      tool:
        - call: { tool: sow_row, args: { seed: kale } }
      screen:
        - fill: { label: Seed, value: kale }
        - click: { role: button, name: Sow }
      agent: Sow kale, and nothing else
  - expect: { role: listitem, text: kale }
