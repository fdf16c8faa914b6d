# yaml-language-server: $schema=../.webmcp-kit/scenario.schema.json
name: "/: what order_soil does"
modes: [native]
# The page's random numbers are the same in every run.
seed: 1
# Beyond loopback, only these hosts may be sent anything but GET and HEAD.
allow_hosts: []
# The snapshot records what each call did.
effects: true
steps:
  - open: "/"
  - call: { tool: "order_soil", args: { soil: "loam" }, wait: false }
  - click: { role: "button", name: "Order", exact: true, within: { css: "form[toolname='order_soil']" } }
  - await: {}
  - open: "/"
  - call: { tool: "order_soil", args: { soil: "peat" }, wait: false }
  - click: { role: "button", name: "Order", exact: true, within: { css: "form[toolname='order_soil']" } }
  - await: { may_fail: true }
  - open: "/"
  - call: { tool: "order_soil", wait: false }
  - click: { role: "button", name: "Order", exact: true, within: { css: "form[toolname='order_soil']" } }
  - await: { may_fail: true }
