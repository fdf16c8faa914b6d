// The page's tools. They post to the routes of its forms, and show the table that comes back.

const title = { type: 'string', description: 'The title of the issue, as list_issues gives it.' };

/** @param {string} route @param {Record<string, string>} fields */
async function post(route, fields) {
  const response = await fetch(route, { method: 'POST', body: new URLSearchParams(fields) });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  const rows = new DOMParser().parseFromString(text, 'text/html').querySelector('tbody');
  document.querySelector('tbody')?.replaceWith(rows ?? '');
}

const { modelContext } = /** @type {any} */ (document);

modelContext?.registerTool({
  name: 'list_issues',
  description: 'Lists every issue, with its state and its log.',
  annotations: { readOnlyHint: true, untrustedContentHint: true },
  execute: async () => (await fetch('/issues')).json(),
});

modelContext?.registerTool({
  name: 'close_issue',
  description: 'Closes an issue.',
  inputSchema: { type: 'object', properties: { title }, required: ['title'] },
  /** @param {{ title: string }} input */
  async execute(input) {
    await post('/close', { title: input.title });
    return { closed: input.title };
  },
});

modelContext?.registerTool({
  name: 'attach_log',
  description: 'Attaches the text of a log to an issue.',
  inputSchema: {
    type: 'object',
    properties: { title, log: { type: 'string', description: 'The text of the log.' } },
    required: ['title', 'log'],
  },
  /** @param {{ title: string, log: string }} input */
  async execute(input) {
    await post('/attach', { title: input.title, log: input.log });
    return { attached: input.title };
  },
});
