# yaml-language-server: $schema=../.webmcp-kit/scenario.schema.json
name: "/: people can do the same with no WebMCP"
modes: [off]
as: "keeper"
# The page's random numbers are the same in every run.
seed: 1
# Beyond loopback, only these hosts may be sent anything but GET and HEAD.
allow_hosts: []
# The steps are the checks, and an uncaught error fails it too.
snapshot: false
steps:
  - open: "/"
  # Such as "Refresh".
  - expect: { role: "button", count: { $gte: 1 } }
