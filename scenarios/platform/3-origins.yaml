name: exposedTo and fromOrigins, between two origins
sites:
  main: ../../kit/platform
  other: { dir: ../../kit/platform, host: localhost }
rules: { blocked-by-policy: off, third-party-tool: off }
# Browsers rename their errors, so a snapshot holds only that there was one.
redact: [{ pattern: '^\w+Error$', with: '[rejected]' }]
steps:
  - open: /
  - eval: { js: embed, args: ["{{sites.other}}/?denied", ""] }
  - eval: { js: embed, args: ["{{sites.other}}/?allowed", tools] }
  - eval: { name: A frame without allow="tools" registers, frame: { url: "/?denied" }, js: "register(tool('denied'))" }
  - eval: { name: A frame with allow="tools" registers, frame: { url: "/?allowed" }, js: "register(tool('private'))" }
  - eval:
      frame: { url: "/?allowed" }
      js: "origin => register(tool('exposed'), { exposedTo: [origin] })"
      args: ["{{sites.main}}"]
  - eval: { name: The frame lists, frame: { url: "/?allowed" }, js: "context.getTools().then(names)" }
  - eval: { name: Its parent lists, js: "context.getTools().then(names)" }
  - eval:
      name: Its parent lists, with fromOrigins
      js: "origin => outcome(() => context.getTools({ fromOrigins: [origin] }).then(names))"
      args: ["{{sites.other}}"]
  - eval:
      name: Its parent lists, from another origin
      js: "outcome(() => context.getTools({ fromOrigins: ['https://shop.example'] }).then(names))"
