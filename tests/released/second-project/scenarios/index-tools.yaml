# yaml-language-server: $schema=../.webmcp-kit/scenario.schema.json
name: "/: the tools' contracts"
modes: [native]
# The page's random numbers are the same in every run.
seed: 1
# Beyond loopback, only these hosts may be sent anything but GET and HEAD.
allow_hosts: []
steps:
  - open: "/"
  - tools: { exactly: ["list_rows", "order_soil", "pull_row", "send_report", "sow_row"] }
