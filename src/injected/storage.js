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

  /** @type {(areaName: string, key: unknown) => string} */
  const placeOf = (areaName, key) => `${areaName} ${stringify(String(key))}`;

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

  /** @type {Set<string>} */
  const placesSet = new Set();
  beforeEachCall(Storage.prototype, 'setItem', (area, [key, value]) => {
    for (const [name, known] of areas) {
      if (known.area !== area) continue;
      placesSet.add(placeOf(name, key));
      // What a poll or a long timer stores is no effect of a step.
      if (causes.current().background) known.copy[key] = String(value);
    }
  });

  // A key that the page asks for has a use, so it must keep its name.
  /** @type {Set<string>} */
  const placesRead = new Set();
  beforeEachCall(Storage.prototype, 'getItem', (area, [key]) => {
    for (const [name, known] of areas) {
      if (known.area === area) placesRead.add(placeOf(name, key));
    }
  });

  return () => {
    for (const [name, known] of areas) {
      const now = { ...known.area };
      for (const key of Object.keys({ ...known.copy, ...now })) {
        if (now[key] === known.copy[key]) continue;
        const place = placeOf(name, key);
        changes.set(place, now[key] ?? '(removed)');
        // A page that assigns to a key also reads it as a property, which cannot be watched.
        if (!placesSet.has(place)) placesRead.add(place);
      }
      known.copy = now;
    }
    const taken = [...changes].map(([place, value]) => ({ place, value, read: [...placesRead] }));
    changes.clear();
    return taken;
  };
}
