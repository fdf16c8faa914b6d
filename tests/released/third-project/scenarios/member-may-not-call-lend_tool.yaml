# yaml-language-server: $schema=../.webmcp-kit/scenario.schema.json
name: "member may not call lend_tool"
modes: [native]
covers: "lend_tool"
as: "member"
effects: "behaviour"
# Of new content, the snapshot keeps what holds a value of the calls, and what is named here.
keep_effects: []
# The page's random numbers are the same in every run.
seed: 1
# Beyond loopback, only these hosts may be sent anything but GET and HEAD.
allow_hosts: []
steps:
  - open: "/"
  # Finds the value for the next call.
  - call: { tool: "list_tools", record: false, save: { rake_id: "$.tools[?@.name == 'Rake'].id" } }
  # This call works for keeper. The snapshot holds what it does for member.
  - call: { tool: "lend_tool", args: { id: "{{saved.rake_id}}" }, may_fail: true }
