// Keeps WebSockets from the network where a stub or the guard asks for that. The protocol cannot intercept them.

/** @param {SocketRule} rule @param {URL} url */
function fitsSocketRule(rule, url) {
  const readings = [url.href, url.pathname + url.search];
  return rule.patterns.every(
    ({ source, negated }) => readings.some(reading => new RegExp(source).test(reading)) !== negated,
  );
}

/**
 * A socket that talks to nobody. It opens and gives `message`, or it fails.
 * @param {Function} NativeSocket
 * @param {URL} url
 * @param {string | null} message `null` fails the connection.
 */
function standInSocket(NativeSocket, url, message) {
  const socket = new EventTarget();
  /** @type {Record<string, any>} */
  const state = {
    url: url.href,
    readyState: 0,
    protocol: '',
    extensions: '',
    bufferedAmount: 0,
    binaryType: 'blob',
    onopen: null,
    onmessage: null,
    onerror: null,
    onclose: null,
    send() {},
  };
  /** @param {Event} event */
  const fire = event => {
    socket.dispatchEvent(event);
    state[`on${event.type}`]?.call(socket, event);
  };
  /** @param {number} code */
  const shut = code => {
    if (state.readyState === 3) return;
    state.readyState = 3;
    setTimeout(() => fire(new CloseEvent('close', { code, wasClean: code === 1000 })));
  };
  state.close = () => shut(1000);
  setPrototypeOf(socket, NativeSocket.prototype);
  for (const name of Object.keys(state)) {
    defineProperty(socket, name, {
      configurable: true,
      get: () => state[name],
      set: value => (state[name] = value),
    });
  }
  setTimeout(() => {
    if (state.readyState !== 0) return;
    if (message === null) {
      shut(1006);
      return fire(new Event('error'));
    }
    state.readyState = 1;
    fire(new Event('open'));
    if (message) fire(new MessageEvent('message', { data: message }));
  });
  return socket;
}

/** @param {URL} url @param {string[]} hosts */
function isAllowedHost({ hostname }, hosts) {
  return /^(127(\.\d+){3}|\[::1\]|(.+\.)?localhost)$/.test(hostname) || hosts.includes(hostname);
}

/**
 * Returns the function that sets a guard. An open socket could carry a write, so a guard drops what is sent on it.
 * @param {Reporter} report
 */
function guardMessages(report) {
  /** @type {WriteGuard | undefined} */
  let guard;
  intercept(WebSocket.prototype, 'send', (original, socket, args) => {
    const mayWrite =
      !guard || (guard !== 'everywhere' && isAllowedHost(new URL(socket.url), guard.beyondHosts));
    if (mayWrite) return apply(original, socket, args);
    return report('socket', { url: socket.url, blocked: true });
  });
  return (/** @type {WriteGuard} */ given) => void (guard = given);
}

/** @param {SocketOptions} options @param {Reporter} report */
function watchSockets({ stubs, allowedHosts }, report) {
  if (!stubs.length && !allowedHosts) return;
  const isForbidden = (/** @type {URL} */ url) => allowedHosts && !isAllowedHost(url, allowedHosts);
  for (const name of ['WebSocket', 'WebSocketStream', 'WebTransport']) {
    const NativeSocket = Reflect.get(globalThis, name);
    if (!NativeSocket) continue;
    const Socket = new Proxy(NativeSocket, {
      construct(target, args, newTarget) {
        const url = new URL(new URL(args[0], location.href).href.replace(/^http/, 'ws'));
        const stub = stubs.find(rule => fitsSocketRule(rule, url));
        if (!stub && !isForbidden(url)) return Reflect.construct(target, args, newTarget);
        report('socket', { url: url.href, blocked: !stub });
        if (name !== 'WebSocket')
          throw new DOMException(`webmcp-kit kept ${url} from the network`, 'SecurityError');
        return standInSocket(NativeSocket, url, stub ? stub.message : null);
      },
    });
    originals.set(Socket, NativeSocket);
    NativeSocket.prototype.constructor = Socket;
    Reflect.set(globalThis, name, Socket);
  }
}
