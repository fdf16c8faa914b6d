each:
  - { kind: worker }
  - { kind: cache }
  - { kind: database }
  - { kind: scrollspy }
  - { kind: frame }
  - { kind: transition }
  - { kind: scrollend }
steps:
  - open: "/?{{vars.kind}}"
  - call: { tool: quick }
  - click: { role: button }
  - call: { tool: slow }
  - call: { tool: slow }
  - tools
