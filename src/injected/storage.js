// What a page stores. The protocol's storage events can come after a call's answer, so the page is asked.

/** Returns a function that says what has changed since it was last called. */
function watchStorage(/** @type {Causes} */ causes) {
  /** The new value of each place, where that is known. @type {Map<string, string | null>} */
  const changes = new Map();
  // A cookie's value is never told, since it is so often a credential.
  beforeEachCall(Document.prototype, 'cookie', () => changes.set('a cookie', null), 'set');
  for (const method of ['add', 'put', 'delete', 'clear']) {
    beforeEachCall(IDBObjectStore.prototype, method, () => changes.set('IndexedDB', null));
  }

  // Assigning to a key calls no method, so each area that the page has used is compared with a copy.
  /** @type {Map<string, { area: Storage, copy: Record<string, string> }>} */
  const areas = new Map();
  for (const name of ['localStorage', 'sessionStorage']) {
    intercept(
      window,
      name,
      (getter, receiver) => {
        const area = apply(getter, receiver, []);
        if (!areas.has(name)) areas.set(name, { area, copy: { ...area } });
        return area;
      },
      'get',
    );
  }

  // What a poll or a long timer stores is no effect of a step.
  beforeEachCall(Storage.prototype, 'setItem', (area, [key, value]) => {
    if (!causes.current().background) return;
    for (const known of areas.values()) if (known.area === area) known.copy[key] = String(value);
  });

  // A key that the page asks for has a use, so it must keep its name.
  /** @type {Set<string>} */
  const placesRead = new Set();
  beforeEachCall(Storage.prototype, 'getItem', (area, [key]) => {
    for (const [name, known] of areas) {
      if (known.area === area) placesRead.add(`${name} ${stringify(String(key))}`);
    }
  });

  return () => {
    for (const [name, known] of areas) {
      const now = { ...known.area };
      for (const key of Object.keys({ ...known.copy, ...now })) {
        if (now[key] !== known.copy[key])
          changes.set(`${name} ${stringify(key)}`, now[key] ?? '(removed)');
      }
      known.copy = now;
    }
    const taken = [...changes].map(([place, value]) => ({ place, value, read: [...placesRead] }));
    changes.clear();
    return taken;
  };
}
