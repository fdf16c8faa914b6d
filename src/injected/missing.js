// Names that a page looks for and the browser lacks.

const REMOVED_METHODS = ['provideContext', 'clearContext', 'unregisterTool'];

/**
 * Reports the page's first look for each of `names`, and leaves them missing.
 * @param {object} prototype
 * @param {string} owner
 * @param {string[]} names
 * @param {Reporter} report
 */
function watchMissing(prototype, owner, names, report) {
  /** @type {Set<string | symbol>} */
  const unseen = new Set(names);
  /** @param {string | symbol} name */
  const notice = name => {
    const stack = unseen.has(name) ? pageStack() : [];
    if (!stack.length) return;
    unseen.delete(name);
    report('missing', { what: `${owner}.${String(name)}`, stack });
  };
  interceptMisses(prototype, {
    has(parent, name) {
      notice(name);
      return name in parent;
    },
    get(parent, name, receiver) {
      notice(name);
      return Reflect.get(parent, name, receiver);
    },
  });
}

/** A page that also reads the current name only uses the old one as a fallback. @param {Reporter} report */
function watchEntryPoint(report) {
  let reached = false;
  beforeEachCall(
    Document.prototype,
    'modelContext',
    () => {
      if (reached || !pageStack().length) return;
      reached = true;
      report('readModelContext', {});
    },
    'get',
  );
}

/**
 * Puts the removed API back, only to learn which tools the page would hand to it.
 * @param {Reporter} report
 */
function offerRemovedApi(report) {
  /** @param {string} what @param {ListedTool[] | undefined} tools */
  const offered = (what, tools) => {
    for (const tool of tools ?? [])
      report('usedRemovedApi', { what, tool: String(tool?.name), stack: pageStack() });
  };
  /** @param {string} owner */
  const methods = owner => ({
    /** @param {{ tools?: ListedTool[] }} [given] */
    provideContext: given => offered(`${owner}.provideContext`, given?.tools),
    clearContext() {},
    unregisterTool() {},
  });
  Object.assign(ModelContext.prototype, methods('modelContext'));
  const legacy = Object.assign(new EventTarget(), methods('navigator.modelContext'), {
    /** @param {ListedTool} tool */
    registerTool(tool) {
      offered('navigator.modelContext', [tool]);
      return Object.assign(NativePromise.resolve(), { unregister() {} });
    },
  });
  defineProperty(Navigator.prototype, 'modelContext', { configurable: true, get: () => legacy });
}

/** Makes every way of installing `modelContext` succeed and do nothing. */
function blockPolyfill() {
  /** @type {unknown[]} */
  const hosts = [
    document,
    navigator,
    Document.prototype,
    HTMLDocument.prototype,
    Navigator.prototype,
  ];
  /** @param {unknown} host @param {unknown} name */
  const isBlocked = (host, name) =>
    (name === 'modelContext' || name === 'modelContextTesting') && hosts.includes(host);
  intercept(Object, 'defineProperty', (original, receiver, args) =>
    isBlocked(args[0], args[1]) ? args[0] : apply(original, receiver, args),
  );
  intercept(
    Reflect,
    'defineProperty',
    (original, receiver, args) => isBlocked(args[0], args[1]) || apply(original, receiver, args),
  );
  intercept(Object, 'defineProperties', (original, receiver, [host, descriptors]) => {
    const allowed = () =>
      Object.fromEntries(Object.entries(descriptors).filter(([name]) => !isBlocked(host, name)));
    return apply(original, receiver, [host, hosts.includes(host) ? allowed() : descriptors]);
  });
  for (const prototype of [Document.prototype, Navigator.prototype]) {
    interceptMisses(prototype, {
      set: (parent, name, value, receiver) =>
        isBlocked(receiver, name) || Reflect.set(parent, name, value, receiver),
    });
  }
}
