// The HTML that the server sends.

/** @param {string} text */
const escape = text => text.replace(/[&<>"]/g, letter => `&#${letter.charCodeAt(0)};`);

/** @param {string} title @param {string} body */
const page = (title, body) =>
  `<!doctype html><html lang="en"><meta charset="utf-8"><title>${title}</title><link rel="icon" href="data:,"><h1>${title}</h1>${body}`;

/** @param {boolean} wasWrong */
export const signIn = wasWrong =>
  page(
    'Sign in',
    `${wasWrong ? '<p role="alert">That password is wrong.</p>' : ''}
    <form method="post" action="/login"><label>Password <input type="password" name="password"></label> <button>Sign in</button></form>`,
  );

/** @param {import('./store.mjs').Issue} issue */
const row = ({ title, state, attachment }) => `
  <tr><td>${escape(title)}<td>${state}<td>${escape(attachment)}
  <td><form method="post" enctype="multipart/form-data">
    <input type="hidden" name="title" value="${escape(title)}">
    <input type="file" name="log" aria-label="Log file"> <button formaction="/attach">Attach</button>
    <button formaction="/close">Close</button>
  </form>`;

/** @param {import('./store.mjs').Issue[]} issues */
export const desk = issues =>
  page(
    'Issues',
    `<table><thead><tr><th>Title<th>State<th>Log<th>Actions<tbody>${issues.map(row).join('')}</table>
    <a href="/summary" target="_blank">Summary</a><script type="module" src="/tools.js"></script>`,
  );

/** @param {import('./store.mjs').Issue[]} issues */
export const summary = issues =>
  page(
    'Summary',
    `<p role="status">${issues.filter(issue => issue.state === 'Open').length} open</p>`,
  );
