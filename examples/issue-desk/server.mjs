// The routes. Forms and tools post to the same ones.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import * as pages from './pages.mjs';
import * as store from './store.mjs';

const session = `session=${randomUUID()}`;

/** @param {string} body @param {string} type */
const send = (body, type = 'text/html') =>
  new Response(body, { headers: { 'content-type': `${type}; charset=utf-8` } });

/** @param {string} location @param {Record<string, string>} headers */
const redirect = (location, headers = {}) =>
  new Response(null, { status: 303, headers: { location, ...headers } });

/** @param {FormData} form @param {(title: string) => void} change */
function changeIssue(form, change) {
  const title = String(form.get('title'));
  if (!store.list().some(issue => issue.title === title))
    return new Response(`No issue is called "${title}".`, { status: 404 });
  change(title);
  return redirect('/');
}

/** @typedef {Record<string, (form: FormData) => Response | Promise<Response>>} Routes */

/** @type {Routes} */
const forAnyone = {
  'GET /login': () => send(pages.signIn(false)),
  'POST /login': form =>
    form.get('password') === process.env.DESK_PASSWORD
      ? redirect('/', { 'set-cookie': `${session}; HttpOnly; SameSite=Lax` })
      : send(pages.signIn(true)),
  // A real app would offer this route in its test build only.
  'POST /test/reset': () => {
    store.reset();
    return send('Reset.');
  },
};

/** @type {Routes} */
const forMembers = {
  'GET /': () => send(pages.desk(store.list())),
  'GET /summary': () => send(pages.summary(store.list())),
  'GET /issues': () => Response.json({ issues: store.list() }),
  'GET /tools.js': () =>
    send(readFileSync(new URL('public/tools.js', import.meta.url), 'utf8'), 'text/javascript'),
  'POST /close': form => changeIssue(form, store.close),
  'POST /attach': async form => {
    const text = await new Response(form.get('log')).text();
    return changeIssue(form, title => store.attach(title, text.trim()));
  },
};

/** @param {import('node:http').IncomingMessage} request */
async function answer(request) {
  const type = request.headers['content-type'] ?? '';
  const body = new Response(await buffer(request), { headers: { 'content-type': type } });
  const form = type.includes('form') ? await body.formData() : new FormData();
  const route = `${request.method} ${request.url}`;
  if (route in forAnyone) return forAnyone[route](form);
  if (!request.headers.cookie?.includes(session)) return redirect('/login');
  return forMembers[route]?.(form) ?? new Response('Not found.', { status: 404 });
}

store.reset();
createServer(async (request, reply) => {
  const response = await answer(request).catch(() => new Response('Bad request.', { status: 400 }));
  reply.writeHead(response.status, Object.fromEntries(response.headers)).end(await response.text());
}).listen(Number(process.env.PORT ?? 8000), '127.0.0.1');
