// Copies what a sign-in has stored for an origin into a fresh browser context.

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
const resultOf = request =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** Whether JSON, with the dates and bytes of `pack`, can hold all of it. @param {unknown} value @returns {boolean} */
function isCopyable(value) {
  if (typeof value !== 'object' || value === null) return typeof value !== 'bigint';
  if ([Date, ArrayBuffer, Uint8Array].some(kind => value instanceof kind)) return true;
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  return isPlain && Object.values(value).every(isCopyable);
}

/** JSON that keeps dates and bytes apart from plain values. @param {unknown} value */
const pack = value =>
  JSON.stringify(value ?? null, function (key, plain) {
    const held = Reflect.get(this, key);
    if (held instanceof Date) return { $date: held.getTime() };
    if (held instanceof ArrayBuffer) return { $buffer: [...new Uint8Array(held)] };
    if (typeof held === 'bigint') return String(held);
    return held instanceof Uint8Array ? { $bytes: [...held] } : plain;
  });

/** How to make each kind of value that JSON lacks, by the key that marks it. @type {Record<string, (packed: any) => unknown>} */
const UNPACKERS = {
  $date: time => new Date(time),
  $buffer: bytes => new Uint8Array(bytes).buffer,
  $bytes: bytes => new Uint8Array(bytes),
  $undefined: () => undefined,
  $number: Number,
  $bigint: BigInt,
  $set: items => new Set(items),
  $map: entries => new Map(entries),
};

/** @param {string} json */
const unpack = json =>
  JSON.parse(json, (_, value) => {
    const mark = Object.keys(UNPACKERS).find(key => value?.[key] !== undefined);
    return mark ? UNPACKERS[mark](value[mark]) : value;
  });

/** @param {IDBDatabase} database @param {string} name @returns {Promise<SavedStore>} */
async function readStore(database, name) {
  const store = database.transaction(name).objectStore(name);
  const indexes = [...store.indexNames]
    .map(index => store.index(index))
    .map(({ name, keyPath, unique, multiEntry }) => ({ name, keyPath, unique, multiEntry }));
  const [keys, values] = await Promise.all([resultOf(store.getAllKeys()), resultOf(store.getAll())]);
  const records = values.map((value, at) => ({ name: pack(keys[at]), value: pack(value) }));
  const { keyPath, autoIncrement } = store;
  return { name, keyPath, autoIncrement, indexes, records, isWhole: isCopyable(values) };
}

/** @param {Storage} area */
const itemsOf = area => Object.entries(area).map(([name, value]) => ({ name, value }));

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
    localStorage: itemsOf(localStorage),
    more: { sessionStorage: itemsOf(sessionStorage), databases },
  };
}

/** @param {IDBDatabase} database @param {SavedStore} saved */
function writeStore(database, { name, keyPath, autoIncrement, indexes, records }) {
  const store = database.createObjectStore(name, { keyPath, autoIncrement });
  indexes.forEach(index => store.createIndex(index.name, index.keyPath, index));
  for (const record of records) {
    store.put(unpack(record.value), keyPath === null ? unpack(record.name) : undefined);
  }
}

/** @param {SavedSession} saved */
async function writeSession({ items, more }) {
  items.forEach(({ name, value }) => localStorage.setItem(name, value));
  more?.sessionStorage.forEach(({ name, value }) => sessionStorage.setItem(name, value));
  for (const { name, version, stores } of more?.databases ?? []) {
    const opening = indexedDB.open(name, version);
    opening.onupgradeneeded = () => stores.forEach(store => writeStore(opening.result, store));
    (await resultOf(opening)).close();
  }
}
