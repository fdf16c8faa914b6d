// A bare DevTools connection over a pipe, for measuring what the browser itself costs.
import { spawn } from 'node:child_process';

/** @typedef {{ id?: number, method?: string, sessionId?: string, params?: any, result?: any, error?: object }} Message */

/**
 * @param {string} browser
 * @param {string} profile
 */
export function launch(browser, profile) {
  const child = spawn(browser, [
    '--headless', '--disable-gpu', '--no-first-run', '--no-startup-window', '--disable-extensions', '--disable-sync',
    '--disable-background-networking', '--disable-component-update', '--disable-back-forward-cache', '--site-per-process',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost', '--enable-features=WebMCP',
    '--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess',
    '--remote-debugging-pipe', `--user-data-dir=${profile}`, ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
  ], { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'], detached: true });
  const commands = /** @type {import('node:stream').Writable} */ (child.stdio[3]);
  const replies = /** @type {import('node:stream').Readable} */ (child.stdio[4]);

  /** @type {Set<(message: Message) => void>} */
  const listeners = new Set();
  let unfinished = '';
  let lastId = 0;
  replies.setEncoding('utf8').on('data', chunk => {
    const texts = (unfinished + chunk).split('\0');
    unfinished = texts.pop() ?? '';
    for (const message of texts.map(text => JSON.parse(text))) [...listeners].forEach(listen => listen(message));
  });

  /**
   * @param {(message: Message) => boolean} isWanted
   * @returns {Promise<Message>}
   */
  const next = isWanted => new Promise(resolve => {
    const listen = (/** @type {Message} */ message) => {
      if (isWanted(message) && listeners.delete(listen)) resolve(message);
    };
    listeners.add(listen);
  });

  /**
   * @param {string} method
   * @param {object} [params]
   * @param {string} [sessionId]
   */
  async function send(method, params, sessionId) {
    const id = ++lastId;
    commands.write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    const { result, error } = await next(message => message.id === id);
    if (error) throw new Error(`${method}: ${JSON.stringify(error)}`);
    return result;
  }

  /** @param {string} [browserContextId] */
  async function openTab(browserContextId) {
    const context = browserContextId ?? (await send('Target.createBrowserContext')).browserContextId;
    const { targetId } = await send('Target.createTarget', { url: 'about:blank', browserContextId: context });
    const { sessionId } = await send('Target.attachToTarget', { targetId, flatten: true });
    return {
      context,
      /** @type {(method: string, params?: object) => Promise<any>} */
      send: (method, params) => send(method, params, sessionId),
      /** @type {(name: string, isWanted?: (params: any) => boolean) => Promise<any>} */
      event: async (name, isWanted = () => true) =>
        (await next(message => message.sessionId === sessionId && message.method === name && isWanted(message.params))).params,
      close: () => send('Target.closeTarget', { targetId }),
      dispose: () => send('Target.disposeBrowserContext', { browserContextId: context }),
    };
  }

  return { send, openTab, kill: () => process.kill(-Number(child.pid), 'SIGKILL') };
}

/** @typedef {Awaited<ReturnType<ReturnType<typeof launch>['openTab']>>} Tab */
