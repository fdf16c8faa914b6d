name: How a tool is called, and what comes back
site: ../../kit/platform
ignore_errors: [Probe]
# Browsers rename their errors, so a snapshot holds only that there was one.
redact: [{ pattern: '^\w+Error$', with: '[rejected]' }]
steps:
  - open: /
  - eval: "register(tool('plain'))"
  - eval: { name: executeTool with an object, js: "outcome(async () => context.executeTool(await listed('plain'), {}))" }
  - eval: { name: executeTool with JSON text, js: "outcome(async () => context.executeTool(await listed('plain'), '{}'))" }
  - eval:
      name: The second argument of execute
      js: "answerOf('options', (input, options) => options ? Object.keys(options).join(', ') : 'none')"
  - eval: { name: Input that the schema forbids, js: "answerOf('lax', () => 'reaches execute')" }
  - eval: { name: A tool that returns nothing, js: "answerOf('silent', () => {})" }
  - eval: { name: A tool that returns an empty string, js: "answerOf('empty', () => '')" }
  - eval: { name: A tool that throws a RangeError, js: "answerOf('thrower', () => { throw new RangeError('Probe'); })" }
