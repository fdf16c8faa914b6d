// Makes a page's random numbers repeat from run to run.

/** @param {number} seed */
function seedRandomness(seed) {
  // Each document of a run gets other numbers, or an id made after a reload would clash with a stored one.
  const place = `${globalThis.history?.length} ${location.pathname} ${globalThis.navigation?.activation?.navigationType}`;
  let state = [...place].reduce((hash, letter) => Math.imul(hash, 31) + letter.charCodeAt(0), seed);
  /** A counter, scrambled by multiplying and shifting. */
  function next() {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }
  const digit = () => Math.floor(next() * 16).toString(16);
  intercept(Math, 'random', next);
  intercept(Crypto.prototype, 'randomUUID', () =>
    'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replace(/x/g, digit),
  );
  intercept(Crypto.prototype, 'getRandomValues', (original, receiver, args) => {
    const array = apply(original, receiver, args);
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    bytes.set(bytes.map(() => next() * 256));
    return array;
  });
}
