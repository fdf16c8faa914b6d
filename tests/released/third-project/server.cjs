// A tool library with two kinds of user. Its data lives in memory.
const { randomUUID } = require('crypto');
const { readFileSync } = require('fs');

const sessions = new Map();
const stock = () => ['Spade', 'Rake', 'Hoe'].map((name, n) => ({ id: `T-10${n}`, name, lent: false }));
let tools = stock();

function lend(body, role) {
  const tool = tools.find(({ id }) => id === body.id);
  if (role !== 'keeper') return [403, { error: 'Only the keeper may lend.' }];
  if (!tool || tool.lent) return [409, { error: 'That tool is not on the shelf.' }];
  tool.lent = true;
  return [200, { ...tool, loan: randomUUID(), since: new Date().toISOString() }];
}

require('http')
  .createServer(async (request, reply) => {
    const url = new URL(request.url, 'http://site');
    const role = sessions.get(/sid=([\w-]+)/.exec(request.headers.cookie ?? '')?.[1]);
    const send = (status, body, headers) =>
      reply
        .writeHead(status, { 'content-type': 'text/html', ...headers })
        .end(typeof body === 'string' ? body : JSON.stringify(body));
    if (url.pathname === '/test/reset') return send(200, ((tools = stock()), ''));
    if (url.pathname === '/login' && url.searchParams.get('password') === 'made-up-4711') {
      const sid = randomUUID();
      sessions.set(sid, url.searchParams.get('role'));
      return send(302, '', { location: '/', 'set-cookie': `sid=${sid}` });
    }
    if (url.pathname === '/login') return send(200, readFileSync('site/login.html', 'utf8'));
    if (!role) return send(302, '', { location: '/login' });
    if (url.pathname === '/api/tools') return send(200, { tools });
    if (url.pathname !== '/api/loans') return send(200, readFileSync('site/index.html', 'utf8'));
    send(...lend(JSON.parse(Buffer.concat(await request.toArray())), role));
  })
  .listen(process.env.PORT, '127.0.0.1');
