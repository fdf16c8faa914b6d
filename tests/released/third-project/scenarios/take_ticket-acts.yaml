# yaml-language-server: $schema=../.webmcp-kit/scenario.schema.json
name: "/: take_ticket acts"
modes: [native]
covers: "take_ticket"
as: "keeper"
effects: "behaviour"
# Of new content, the snapshot keeps what holds a value of the calls, and what is named here.
keep_effects: []
# The page's random numbers are the same in every run.
seed: 1
# Beyond loopback, only these hosts may be sent anything but GET and HEAD.
allow_hosts: []
# These differ from run to run.
made_up: ["$.code"]
steps:
  - open: "/"
  # The state before, so that the snapshot has only what changes.
  - call: { tool: "list_tools", record: false }
  # An ordinary call.
  - call: { tool: "take_ticket" }
  # What the reading tools say now.
  - call: { tool: "list_tools" }
  # The same call a second time.
  - call: { tool: "take_ticket" }
  # What all these calls have left.
  - call: { tool: "list_tools" }
