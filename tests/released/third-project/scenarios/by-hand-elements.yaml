name: Lending, element by element
as: keeper
effects: true # every element that changed
redact: [$.loan, { path: since, with: "[time]" }]
steps:
  - open: /
  - call: { tool: lend_tool, args: { id: T-101 } }
