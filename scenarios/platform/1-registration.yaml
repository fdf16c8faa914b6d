# The steps here expect nothing: their snapshots record what the browser does, and `doctor --platform` shows it.
name: The API's shape, and which registrations it rejects
site: ../../kit/platform
rules: { registration-rejected: off, schema-invalid: off, ignored-key: off, annotations: off }
# Browsers rename their errors, so a snapshot holds only that there was one.
redact: [{ pattern: '^\w+Error$', with: '[rejected]' }]
steps:
  - open: /
  - eval: { name: navigator.modelContext, js: "navigator.modelContext ? 'present' : 'absent'" }
  - eval:
      name: Methods of document.modelContext
      js: "['registerTool', 'getTools', 'executeTool', 'provideContext', 'unregisterTool'].filter(name => context[name]).join(', ')"
  - eval: { name: A name that is taken, js: "register(tool('twice')).then(() => register(tool('twice')))" }
  - eval: { name: A name with a space, js: "register(tool('two words'))" }
  - eval: { name: A name of 129 characters, js: "register(tool('n'.repeat(129)))" }
  - eval: { name: An empty description, js: "register(tool('blank', { description: '' }))" }
  - eval: { name: A schema of an unknown type, js: "register(tool('odd', { inputSchema: { type: 'banana' } }))" }
  - eval: { name: exposedTo with *, js: "register(tool('anyone'), { exposedTo: ['*'] })" }
  - eval: { name: exposedTo with an insecure origin, js: "register(tool('plain'), { exposedTo: ['http://shop.example'] })" }
  - eval:
      name: A registration that is aborted at once
      js: |
        () => {
          const life = new AbortController();
          const registered = register(tool('brief'), { signal: life.signal });
          life.abort();
          return registered;
        }
  - eval:
      name: Hints that getTools() keeps
      js: |
        async () => {
          const hints = ['readOnlyHint', 'consequentialHint', 'untrustedContentHint', 'destructiveHint', 'idempotentHint'];
          await register(tool('hinted', { annotations: Object.fromEntries(hints.map(hint => [hint, true])) }));
          const { annotations } = await listed('hinted');
          return hints.filter(hint => annotations?.[hint]).join(', ');
        }
  - eval:
      name: inputSchema in getTools()
      js: "listed('odd').then(found => typeof found?.inputSchema)"
  - eval:
      name: outputSchema in getTools()
      js: |
        async () => {
          await register(tool('newer', { outputSchema: { type: 'object' }, annotations: { debugging: true, debuggingHint: true } }));
          return (await listed('newer')).outputSchema ? 'kept' : 'dropped';
        }
  - eval:
      name: The debugging hint in getTools()
      js: async () => Object.keys((await listed('newer')).annotations ?? {}).find(hint => hint.startsWith('debugging')) ?? 'dropped'
  - eval:
      name: How a listed tool names its document
      js: async () => (await listed('newer').then(found => ['window', 'source', 'toolId'].filter(key => key in found))).join(', ')
  - eval:
      name: waitForToolsUntil()
      js: "context.waitForToolsUntil ? 'present' : 'absent'"
