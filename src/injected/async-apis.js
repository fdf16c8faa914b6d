// Tells the settling rule of work that the browser does for a page: databases, caches, files and requests.

/** Methods that return a promise, by their class. */
const PROMISE_METHODS = {
  Cache: ['add', 'addAll', 'delete', 'keys', 'match', 'matchAll', 'put'],
  CacheStorage: ['delete', 'has', 'keys', 'match', 'open'],
  Scheduler: ['postTask', 'yield'],
  SubtleCrypto: [
    'decrypt',
    'deriveBits',
    'deriveKey',
    'digest',
    'encrypt',
    'generateKey',
    'importKey',
    'sign',
    'verify',
  ],
  Blob: ['arrayBuffer', 'bytes', 'text'],
  Response: ['arrayBuffer', 'blob', 'formData', 'json', 'text'],
  CookieStore: ['delete', 'get', 'getAll', 'set'],
  Permissions: ['query'],
  StorageManager: ['estimate', 'getDirectory'],
  IDBFactory: ['databases'],
  ServiceWorkerContainer: ['getRegistration', 'getRegistrations'],
};

/** Methods whose work ends with an event on what they return, or else on their receiver. @type {[string, string[], string[]][]} */
const EVENT_METHODS = [
  ['IDBFactory', ['open', 'deleteDatabase'], ['success', 'error', 'blocked']],
  ['IDBDatabase', ['transaction'], ['complete', 'abort']],
  ['FileReader', ['readAsArrayBuffer', 'readAsDataURL', 'readAsText'], ['loadend']],
];

/** @param {PendingWork} pending @param {Causes} causes */
function watchAsyncApis(pending, causes) {
  const { addEventListener } = EventTarget.prototype;
  const { then } = NativePromise.prototype;

  /**
   * The page gets a promise that rejects in turn, so an unhandled rejection stays unhandled.
   * @param {Promise<unknown>} promise
   * @param {() => void} settled
   */
  function whenSettled(promise, settled) {
    const fulfil = (/** @type {unknown} */ value) => {
      settled();
      return value;
    };
    const reject = (/** @type {unknown} */ error) => {
      settled();
      throw error;
    };
    return apply(then, promise, [fulfil, reject]);
  }

  for (const [owner, methods] of Object.entries(PROMISE_METHODS)) {
    for (const method of methods) {
      intercept(prototypeOf(owner), method, (original, receiver, args) =>
        whenSettled(apply(original, receiver, args), pending.begin(`${owner}.${method}()`)),
      );
    }
  }
  for (const [owner, methods, events] of EVENT_METHODS) {
    for (const method of methods) {
      intercept(prototypeOf(owner), method, (original, receiver, args) => {
        const result = apply(original, receiver, args);
        const end = pending.begin(`${owner}.${method}()`);
        events.forEach(type =>
          apply(addEventListener, result ?? receiver, [type, end, { once: true }]),
        );
        return result;
      });
    }
  }

  // The harness waits for requests itself. Here they only carry their cause to their callbacks.
  const resumeLater = () => {
    const cause = causes.current();
    causes.announce();
    return () => causes.enter(cause);
  };
  intercept(prototypeOf('WorkerGlobalScope') ?? globalThis, 'fetch', (original, receiver, args) => {
    const resume = resumeLater();
    return whenSettled(apply(original, receiver, args), resume);
  });
  beforeEachCall(prototypeOf('XMLHttpRequest'), 'send', request => {
    apply(addEventListener, request, ['load', resumeLater(), { once: true, capture: true }]);
  });

  // A registration is over when its worker has taken over, or waits for an older one to go.
  intercept(prototypeOf('ServiceWorkerContainer'), 'register', (original, receiver, args) => {
    const end = pending.begin('a service worker');
    const registered = apply(original, receiver, args);
    /** @param {ServiceWorkerRegistration} registration */
    const follow = registration => {
      const worker = registration.installing ?? registration.waiting ?? registration.active;
      const look = () => {
        const isWaiting = worker?.state === 'installed' && registration.active;
        if (!worker || isWaiting || ['activated', 'redundant'].includes(worker.state)) end();
      };
      worker?.addEventListener('statechange', look);
      look();
    };
    apply(then, registered, [follow, end]);
    return apply(then, registered, []);
  });
}
