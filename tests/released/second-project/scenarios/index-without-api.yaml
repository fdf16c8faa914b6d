# yaml-language-server: $schema=../.webmcp-kit/scenario.schema.json
name: "/: what people get with no WebMCP"
modes: [off]
# The page's random numbers are the same in every run.
seed: 1
# Beyond loopback, only these hosts may be sent anything but GET and HEAD.
allow_hosts: []
steps:
  - open: "/"
  - tree: {}
