# yaml-language-server: $schema=../.webmcp-kit/scenario.schema.json
name: "member may call list_tools"
modes: [native]
covers: "list_tools"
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
  # This call works for keeper. The snapshot holds what it does for member.
  - call: { tool: "list_tools", may_fail: true }
