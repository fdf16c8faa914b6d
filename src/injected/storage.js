// What a call stores. The protocol's storage events can come after the call's answer, so the page is asked.

/** Returns a function that says what has changed since it was last called. */
function watchStorage() {
  /** @type {Set<string>} */
  const changes = new Set();
  overhear(Document.prototype, 'cookie', () => changes.add('a cookie'), 'set');
  for (const method of ['add', 'put', 'delete', 'clear']) {
    overhear(IDBObjectStore.prototype, method, () => changes.add('IndexedDB'));
  }

  // Assigning to a key calls no method, so each area that the page has used is compared with a copy.
  /** @type {Map<string, { area: Storage, copy: Record<string, string> }>} */
  const areas = new Map();
  for (const name of ['localStorage', 'sessionStorage']) {
    intercept(window, name, (getter, receiver) => {
      const area = apply(getter, receiver, []);
      if (!areas.has(name)) areas.set(name, { area, copy: { ...area } });
      return area;
    }, 'get');
  }

  return () => {
    for (const [name, known] of areas) {
      const now = { ...known.area };
      const changed = Object.keys({ ...known.copy, ...now }).filter(key => now[key] !== known.copy[key]);
      changed.forEach(key => changes.add(`${name} ${stringify(key)}`));
      known.copy = now;
    }
    const taken = [...changes];
    changes.clear();
    return taken;
  };
}
