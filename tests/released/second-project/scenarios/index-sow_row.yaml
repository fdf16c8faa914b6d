# yaml-language-server: $schema=../.webmcp-kit/scenario.schema.json
name: "/: what sow_row does"
modes: [native]
# The page's random numbers are the same in every run.
seed: 1
# Beyond loopback, only these hosts may be sent anything but GET and HEAD.
allow_hosts: []
# The snapshot records what each call did.
effects: true
# These change from run to run.
redact: [{ pattern: "\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d+(Z|[+-]\\d\\d:\\d\\d)?", with: "[time]" }]
steps:
  - open: "/"
  - call: { tool: "send_report" }
  - call: { tool: "sow_row", args: { seed: "kale" } }
  - call: { tool: "list_rows", may_fail: true }
  - call: { tool: "sow_row", args: { seed: "Sample seed" }, may_fail: true }
  - call: { tool: "sow_row", args: { seed: "Another seed" }, may_fail: true }
  - call: { tool: "sow_row", args: { seed: "loam" }, may_fail: true }
  - call: { tool: "list_rows", may_fail: true }
