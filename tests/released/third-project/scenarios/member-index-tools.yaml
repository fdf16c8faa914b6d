# yaml-language-server: $schema=../.webmcp-kit/scenario.schema.json
name: "/: the tools' contracts"
modes: [native]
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
  # The snapshot has all that an agent is told about each.
  - tools: {}
