// Sees every call of registerTool, and how it ended: a rejection that the page catches raises no event.

const HINTS = ['readOnlyHint', 'consequentialHint', 'untrustedContentHint'];
const MOST_NESTING = 1000;

/**
 * A view of `source` that records what the browser reads, so getters run once and dropped keys show.
 * @param {any} source
 * @param {string} [nested] A key whose value is recorded in the same way.
 * @param {(execute: Function) => Function} [trace] Gives the stand-in for `execute`.
 */
function recordReads(source, nested, trace) {
  /** @type {Map<PropertyKey, any>} */
  const read = new Map();
  const isObject = typeof source === 'object' && source !== null;
  const record = {
    read,
    /** @type {{ read: Map<PropertyKey, any>, unread: () => string[] } | undefined} */
    inner: undefined,
    unread: () =>
      isObject && read.size
        ? Object.keys(source).filter(key => !read.has(key) && own(source, key) !== undefined)
        : [],
    view: source,
  };
  if (!isObject) return record;
  record.view = new Proxy(
    {},
    {
      get(_, key) {
        const value = source[key];
        read.set(key, value);
        if (key === 'execute' && trace && typeof value === 'function') return trace(value);
        if (key !== nested) return value;
        const inner = recordReads(value);
        record.inner = inner;
        return inner.view;
      },
    },
  );
  return record;
}

/** A property's value, without running a getter. @param {object} source @param {string} key */
function own(source, key) {
  return getOwnPropertyDescriptor(source, key)?.value;
}

/** @param {unknown} value */
function jsonOrNull(value) {
  try {
    return stringify(value) ?? null;
  } catch {
    return null;
  }
}

/** How many objects and arrays lie inside each other. A cycle counts as `MOST_NESTING`. @param {unknown} value */
function nestingOf(value) {
  const isObject = (/** @type {unknown} */ item) => typeof item === 'object' && item !== null;
  const childrenOf = (/** @type {any} */ item) => Object.keys(item).map(key => own(item, key));
  let depth = 0;
  for (let level = [value].filter(isObject); level.length && depth < MOST_NESTING; depth++)
    level = [...new Set(level.flatMap(childrenOf).filter(isObject))];
  return depth;
}

/** @param {unknown} value */
function textOrNull(value) {
  return typeof value === 'string' ? value : null;
}

/**
 * @param {ReturnType<typeof recordReads>} tool
 * @param {ReturnType<typeof recordReads>} options
 * @param {unknown} firstArgument The old calling form had the name here.
 */
function describeRegistration(tool, options, firstArgument) {
  const exposedTo = options.read.get('exposedTo');
  const unreadHints = tool.inner?.unread() ?? [];
  const hints = tool.read.get('annotations');
  const givenHint = (/** @type {string} */ hint) =>
    tool.inner?.read.get(hint) ?? own(Object(hints), hint);
  const readEntries = [tool, tool.inner, options].flatMap(part => [...(part?.read ?? [])]);
  const ownEntries = [firstArgument, hints].flatMap(part =>
    Object.keys(Object(part)).map(key => [key, own(Object(part), key)]),
  );
  const isBooleanOrAbsent = (/** @type {unknown} */ value) => typeof (value ?? false) === 'boolean';
  return {
    name: textOrNull(tool.read.get('name') ?? firstArgument) ?? '',
    title: textOrNull(tool.read.get('title')),
    // Chromium 150 never reads this hint, and the consent rule depends on it.
    consequential:
      unreadHints.includes('consequentialHint') &&
      Boolean(own(tool.read.get('annotations'), 'consequentialHint')),
    readKeys: readEntries.filter(([, value]) => value !== undefined).map(([key]) => String(key)),
    falseKeys: [...readEntries, ...ownEntries].filter(([, value]) => value === false).map(([key]) => String(key)),
    nonBooleanHints: HINTS.filter(hint => !isBooleanOrAbsent(givenHint(hint))).map(hint => [
      hint,
      jsonOrNull(givenHint(hint)) ?? typeof givenHint(hint),
    ]),
    debugging: givenHint('debugging') === true,
    schemaDepth: nestingOf(tool.read.get('inputSchema')),
    outputSchema: jsonOrNull(
      tool.read.get('outputSchema') ?? own(Object(firstArgument), 'outputSchema'),
    ),
    exposedTo: Array.isArray(exposedTo) ? exposedTo.map(String) : [],
    unreadKeys: [
      ...tool.unread(),
      ...unreadHints.map(key => `annotations.${key}`),
      ...options.unread().map(key => `options.${key}`),
    ],
  };
}

/**
 * @param {Reporter} report
  * @param {ReturnType<typeof watchCalls>} calls

 * @param {() => void} noteRegistration
 */
function watchRegistrations(report, calls, noteRegistration) {
  const { then } = NativePromise.prototype;
  let lastId = 0;
  intercept(ModelContext.prototype, 'registerTool', (original, receiver, args) => {
    const id = ++lastId;
    /** @type {() => string} */
    const nameOf = () => String(tool.read.get('name'));
    const tool = recordReads(args[0], 'annotations', execute => calls.trace(nameOf, execute));
    const options = recordReads(args[1]);
    /** @param {unknown} error */
    const rethrow = error => {
      const signal = options.read.get('signal');
      report('rejected', {
        id,
        error: errorText(error),
        aborted: Boolean(signal?.aborted) && signal.reason === error,
      });
      throw error;
    };
    let pending;
    try {
      try {
        pending = apply(original, receiver, [tool.view, options.view].slice(0, args.length));
      } finally {
        noteRegistration();
        options.read
          .get('signal')
          ?.addEventListener?.('abort', () => report('unregistering', { name: nameOf() }));
        report('registering', {
          id,
          ...describeRegistration(tool, options, args[0]),
          unpromptedAt:
            calls.hasBegun() || navigator.userActivation.hasBeenActive ? null : performance.now(),

          stack: pageStack(),
        });
      }
    } catch (error) {
      // Chromium 150 throws some refusals at once.
      rethrow(error);
    }
    // The page gets a promise that rejects in turn, so an unhandled rejection stays unhandled.
    return pending instanceof NativePromise ? apply(then, pending, [undefined, rethrow]) : pending;
  });
}

/**
 * Reports that the page tells agents to wait for its tools, whether or not this browser lets it. Where
 * the browser or a polyfill has the method, the harness also waits for the promise.
 * @param {Reporter} report
 */
function watchAnnouncement(report) {
  const name = 'waitForToolsUntil';
  const announce = () => report('signal', { signal: 'announcedLateTools' });
  /** @param {unknown} _ @param {unknown[]} args */
  const follow = (_, [promise]) => {
    announce();
    report('promisedTools', { isPending: true });
    const end = () => report('promisedTools', { isPending: false });
    NativePromise.resolve(promise).then(end, end);
  };
  if (name in ModelContext.prototype) return beforeEachCall(ModelContext.prototype, name, follow);
  watchMissing(ModelContext.prototype, 'modelContext', [name], announce);
  interceptMisses(ModelContext.prototype, {
    set(parent, key, value, receiver) {
      const isSet = Reflect.set(parent, key, value, receiver);
      if (key === name && typeof value === 'function') beforeEachCall(receiver, name, follow);
      return isSet;
    },
  });
}

/**
 * Reports once the loaded page has had a second to spare. Ticks are skipped while it works, so a slow machine does not count.
 * @param {Reporter} report
 */
function watchSpareTime(report) {
  const { setInterval, clearInterval } = window;
  let ticks = 0;
  addEventListener(
    'load',
    () => {
      const ticker = setInterval(() => {
        if (++ticks < 10) return;
        clearInterval(ticker);
        report('idleSecond', {});
      }, 100);
    },
    { once: true },
  );
}

/**
 * Leaves `document.modelContext` unread: made before the document commits, it can stay unconnected for good.
 * @param {Reporter} report
 */
function watchListeners(report) {
  const toolEvents = new Set(['toolchange', 'toolactivated', 'toolcancel']);
  beforeEachCall(EventTarget.prototype, 'addEventListener', (receiver, [type]) => {
    if (!toolEvents.has(type)) return;
    const target = receiver ?? window;
    const places = new Map([[window, 'window'], /** @type {any} */ ([document, 'document'])]);
    if (target instanceof ModelContext) places.set(/** @type {any} */ (target), 'modelContext');
    const place =
      places.get(target) ?? (target instanceof Element ? `<${target.localName}>` : undefined);
    if (place) report('listening', { what: `${place} ${type}`, stack: pageStack() });
  });
}
