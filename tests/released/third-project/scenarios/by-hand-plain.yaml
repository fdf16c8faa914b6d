name: Everybody sees the shelf
as: [keeper, member]
steps:
  - open: /
  - call: { tool: list_tools, result: { tools: { $length: 3 } } }
