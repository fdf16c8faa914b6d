name: Lending twice
as: keeper
effects: behaviour
# Only what is named here is kept of new content.
keep_effects:
  - Lent
ignore_effects: [lastLoan] # another scenario holds it
steps:
  - open: /
  - call: { tool: list_tools }
  - call: { tool: lend_tool, args: { id: T-100 } }
  - call: { tool: lend_tool, args: { id: T-100 }, error: not on the shelf }
  - call: { tool: list_tools }
