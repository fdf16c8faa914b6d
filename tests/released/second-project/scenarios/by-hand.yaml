name: A row is sown and pulled
effects: true
ignore_effects: ['localStorage "report"']
redact: [$.id, { path: "$..at", with: "[time]" }, { path: "rows[0]", with: "[first]" }]
each: [{ seed: kale }, { seed: leek }]
steps:
  - open: /
  - call: { tool: sow_row, args: { seed: "{{vars.seed}}" }, save: row }
  - call: { tool: list_rows }
  - call: { tool: send_report }
  - call: { tool: pull_row, args: { id: "{{saved.row.id}}" } }
  - call: { tool: pull_row, args: { id: "{{saved.row.id}}" }, may_fail: true }
