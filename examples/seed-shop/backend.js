// A backend in memory: a cookie login, and one basket for each session.
import { randomUUID } from 'node:crypto';
import { json } from 'node:stream/consumers';

/** @type {Map<string, Record<string, number>>} */
const baskets = new Map();

/** @type {import('node:http').RequestListener} */
export async function backend(request, response) {
  /** @param {number} status @param {object} body */
  const answer = (status, body) => void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  /** @type {any} */
  const body = await json(request).catch(() => ({}));

  if (request.url === '/login') {
    if (!body.password || body.password !== process.env.SHOP_PASSWORD) return answer(401, { error: 'Wrong password.' });
    const session = randomUUID();
    baskets.set(session, {});
    response.setHeader('set-cookie', `session=${session}; HttpOnly; Path=/; SameSite=Lax`);
    return answer(200, {});
  }

  const basket = baskets.get(/session=([\w-]+)/.exec(request.headers.cookie ?? '')?.[1] ?? '');
  if (!basket) return answer(401, { error: 'Sign in first.' });
  if (request.method === 'POST') basket[body.seed] = (basket[body.seed] ?? 0) + body.packets;
  answer(200, basket);
}
