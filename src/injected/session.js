// Copies what a sign-in has stored for an origin into a fresh browser context.

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
const resultOf = request =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** JSON that keeps dates and bytes apart from plain values. @param {unknown} value */
const pack = value =>
  JSON.stringify(value, function (key, plain) {
    const held = Reflect.get(this, key);
    if (held instanceof Date) return { $date: held.getTime() };
    if (held instanceof ArrayBuffer) return { $buffer: [...new Uint8Array(held)] };
    return held instanceof Uint8Array ? { $bytes: [...held] } : plain;
  });

/** @param {string} json */
const unpack = json =>
  JSON.parse(json, (_, value) => {
    if (value?.$date !== undefined) return new Date(value.$date);
    if (value?.$buffer) return new Uint8Array(value.$buffer).buffer;
    return value?.$bytes ? new Uint8Array(value.$bytes) : value;
  });

/** @param {IDBDatabase} database @param {string} name @returns {Promise<SavedStore>} */
async function readStore(database, name) {
  const store = database.transaction(name).objectStore(name);
  const indexes = [...store.indexNames]
    .map(index => store.index(index))
    .map(({ name, keyPath, unique, multiEntry }) => ({ name, keyPath, unique, multiEntry }));
  const records = await Promise.all([resultOf(store.getAllKeys()), resultOf(store.getAll())]);
  const { keyPath, autoIncrement } = store;
  return { name, keyPath, autoIncrement, indexes, records: pack(records) };
}

async function readSession() {
  const databases = [];
  for (const { name = '' } of await indexedDB.databases()) {
    const database = await resultOf(indexedDB.open(name));
    const stores = [...database.objectStoreNames].map(store => readStore(database, store));
    databases.push({ name, version: database.version, stores: await Promise.all(stores) });
    database.close();
  }
  return {
    origin: location.origin,
    localStorage: Object.entries(localStorage).map(([name, value]) => ({ name, value })),
    more: { sessionStorage: Object.entries(sessionStorage), databases },
  };
}

/** @param {IDBDatabase} database @param {SavedStore} saved */
function writeStore(database, { name, keyPath, autoIncrement, indexes, records }) {
  const store = database.createObjectStore(name, { keyPath, autoIncrement });
  indexes.forEach(index => store.createIndex(index.name, index.keyPath, index));
  /** @type {[IDBValidKey[], unknown[]]} */
  const [keys, values] = unpack(records);
  values.forEach((value, at) => store.put(value, keyPath === null ? keys[at] : undefined));
}

/** @param {SavedSession} saved */
async function writeSession({ items, more }) {
  items.forEach(({ name, value }) => localStorage.setItem(name, value));
  more?.sessionStorage.forEach(([name, value]) => sessionStorage.setItem(name, value));
  for (const { name, version, stores } of more?.databases ?? []) {
    const opening = indexedDB.open(name, version);
    opening.onupgradeneeded = () => stores.forEach(store => writeStore(opening.result, store));
    (await resultOf(opening)).close();
  }
}
