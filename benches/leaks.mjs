// What outlives a reset of a context? A page leaves each kind of trace, every reset that the protocol offers is sent,
// and the page looks again: in the same tab, in a new tab of the same context, and in a fresh context.
// Usage: node leaks.mjs BROWSER
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { createServer } from 'node:http';
import { launch } from './protocol.mjs';

/** @type {import('node:http').RequestListener} */
function answer(request, response) {
  const { pathname, searchParams } = new URL(request.url ?? '', 'http://site');
  const { headers } = request;
  response.setHeader('Content-Type', 'text/html');
  response.setHeader('Access-Control-Allow-Origin', '*');
  if (request.method === 'OPTIONS') {
    preflights++;
    response.writeHead(204, { 'Access-Control-Allow-Methods': 'PUT', 'Access-Control-Max-Age': 600 });
  } else if (pathname === '/private/login' && !headers.authorization) {
    response.writeHead(401, { 'WWW-Authenticate': 'Basic realm="shop"' });
  } else if (pathname === '/' && searchParams.has('leave')) {
    response.writeHead(200, { 'Accept-CH': 'Sec-CH-UA-Arch', 'Origin-Agent-Cluster': '?0' });
  }
  response.end(pathname === '/' ? '<link rel="icon" href="data:,">' : JSON.stringify({ headers, preflights }));
}

let preflights = 0;
const server = createServer(answer).listen(0, '127.0.0.1');
await once(server, 'listening');
const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
const [origin, other] = ['127.0.0.1', 'localhost'].map(host => `http://${host}:${port}`);

const ask = `(url, init) => fetch(url, init).then(reply => reply.json())`;
const put = `(${ask})('${other}/api', { method: 'PUT' })`;
/** For each trace, a script that leaves it and one that finds it. */
const TRACES = {
  cookie: [`document.cookie = 'a=1'`, `document.cookie !== ''`],
  localStorage: [`localStorage.a = 1`, `'a' in localStorage`],
  sessionStorage: [`sessionStorage.a = 1`, `'a' in sessionStorage`],
  'window.name': [`window.name = 'a'`, `window.name === 'a'`],
  history: [`for (const n of [1, 2, 3]) history.pushState(0, '', '#' + n)`, `history.length > 3`],
  'HTTP credentials': [
    `{ const login = new XMLHttpRequest(); login.open('GET', '/private/login', false, 'user', 'secret'); login.send(); }`,
    `'authorization' in (await (${ask})('/private/echo')).headers`,
  ],
  'CORS preflight': [`await ${put}`, `(await (${ask})('/echo')).preflights === (await ${put}).preflights`],
  'client hints': ['', `'sec-ch-ua-arch' in (await (${ask})('/echo')).headers`],
  'agent cluster': ['', `!originAgentCluster`],
};

const browser = launch(process.argv[2], mkdtempSync('profile-'));

/**
 * @param {import('./protocol.mjs').Tab} tab
 * @param {string} url
 * @param {string[]} scripts
 */
async function visit(tab, url, scripts) {
  await tab.send('Page.enable');
  await Promise.all([tab.event('Page.loadEventFired'), tab.send('Page.navigate', { url })]);
  const values = [];
  for (const expression of scripts) {
    const { result, exceptionDetails } = await tab.send('Runtime.evaluate', { expression, replMode: true });
    if (exceptionDetails) throw new Error(`${expression}: ${result.description}`);
    values.push(result.value);
  }
  return values;
}

/** @param {import('./protocol.mjs').Tab} tab */
async function reset(tab) {
  await visit(tab, 'about:blank', [`window.name = ''`]);
  for (const site of [origin, other]) await tab.send('Storage.clearDataForOrigin', { origin: site, storageTypes: 'all' });
  for (const method of ['Network.clearBrowserCache', 'Network.clearBrowserCookies', 'Page.resetNavigationHistory']) await tab.send(method);
  await browser.send('Browser.resetPermissions', { browserContextId: tab.context });
}

// The first is the control: it shows that each trace can be found.
for (const place of ['no reset', 'same tab', 'new tab', 'fresh context']) {
  const used = await browser.openTab();
  await visit(used, `${origin}/?leave`, Object.values(TRACES).map(([leave]) => leave));
  if (place !== 'no reset') await reset(used);
  const keepsTab = ['no reset', 'same tab'].includes(place);
  if (!keepsTab) await used.close();
  const tab = keepsTab ? used : await browser.openTab(place === 'new tab' ? used.context : undefined);
  const found = await visit(tab, origin, Object.values(TRACES).map(([, find]) => find));
  console.log(`left, ${place}: ${Object.keys(TRACES).filter((_, index) => found[index]).join(', ') || 'nothing'}`);
}
browser.kill();
process.exit(0);
