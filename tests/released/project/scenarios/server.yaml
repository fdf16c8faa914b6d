site: { command: node ../server.cjs, url: "http://127.0.0.1:0" }
steps:
  - open: /
  - tools
  - call: { tool: hours }
