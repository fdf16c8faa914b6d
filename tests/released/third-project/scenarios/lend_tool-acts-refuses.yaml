# yaml-language-server: $schema=../.webmcp-kit/scenario.schema.json
name: "/: lend_tool acts, refuses"
modes: [native]
covers: "lend_tool"
as: "keeper"
effects: "behaviour"
# The page's random numbers are the same in every run.
seed: 1
# Beyond loopback, only these hosts may be sent anything but GET and HEAD.
allow_hosts: []
# Of new content, the snapshot keeps what holds a value of the calls, and what is named here.
keep_effects: ["POST /api/loans"]
steps:
  - open: "/"
  # The state before, so that the snapshot has only what changes.
  - call: { tool: "list_tools", record: false }
  # An unknown `id`, which is refused.
  - call: { tool: "lend_tool", args: { id: "T-999" }, may_fail: true }
  # Finds the value for the next call.
  - call: { tool: "list_tools", record: false, save: { rake_id: "$.tools[?@.name == 'Rake'].id" } }
  # An ordinary call.
  - call: { tool: "lend_tool", args: { id: "{{saved.rake_id}}" } }
  # What the reading tools say now.
  - call: { tool: "list_tools" }
  # The same call a second time, which is refused.
  - call: { tool: "lend_tool", args: { id: "{{saved.rake_id}}" }, may_fail: true }
  # Finds the value for the next call.
  - call: { tool: "list_tools", record: false, save: { spade_id: "$.tools[?@.name == 'Spade'].id" } }
  # Another `id`.
  - call: { tool: "lend_tool", args: { id: "{{saved.spade_id}}" } }
  # Finds the value for the next call.
  - call: { tool: "list_tools", record: false, save: { hoe_id: "$.tools[?@.name == 'Hoe'].id" } }
  # Another `id`.
  - call: { tool: "lend_tool", args: { id: "{{saved.hoe_id}}" } }
  # What all these calls have left.
  - call: { tool: "list_tools" }
  # It has been stored, and not only shown.
  - reload: {}
  # The same after the reload.
  - call: { tool: "list_tools" }
