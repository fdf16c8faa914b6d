# yaml-language-server: $schema=../.webmcp-kit/scenario.schema.json
name: "/: what send_report does"
modes: [native]
# The page's random numbers are the same in every run.
seed: 1
# Beyond loopback, only these hosts may be sent anything but GET and HEAD.
allow_hosts: []
# The snapshot records what each call did.
effects: true
steps:
  - open: "/"
  - call: { tool: "send_report" }
