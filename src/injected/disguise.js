// Lets the observer stand between a page and the browser. Each function that it replaces keeps its
// name, length and source, because pages and polyfills test those to tell native code from their own.

/** What each stand-in replaced. @type {WeakMap<object, any>} */
const originals = new WeakMap();
const { apply, getPrototypeOf, setPrototypeOf, defineProperty, getOwnPropertyDescriptor } = Reflect;
const { stringify } = JSON;
const NativePromise = Promise;
const NativeError = Error;

/**
 * Routes calls of a method, getter or setter through `handler`. Its name, length and source stay the same.
 * @param {object} owner
 * @param {string} name
 * @param {(original: Function, receiver: any, args: any[]) => unknown} handler
 * @param {'value' | 'get' | 'set'} [slot]
 */
function intercept(owner, name, handler, slot = 'value') {
  // A worker lacks many of the owners that a page has.
  const descriptor = owner && getOwnPropertyDescriptor(owner, name);
  const original = descriptor?.[slot];
  if (!original) return;
  const standIn = new Proxy(original, { apply: handler });
  originals.set(standIn, originals.get(original) ?? original);
  defineProperty(owner, name, { ...descriptor, [slot]: standIn });
}

/**
 * Calls `notice` before each call of a method, getter or setter.
 * @param {object} owner
 * @param {string} name
 * @param {(receiver: any, args: any[]) => void} notice
 * @param {'value' | 'get' | 'set'} [slot]
 */
function beforeEachCall(owner, name, notice, slot) {
  intercept(
    owner,
    name,
    (original, receiver, args) => {
      notice(receiver, args);
      return apply(original, receiver, args);
    },
    slot,
  );
}

/**
 * Shows `traps` each lookup that finds nothing on `prototype`.
 * @param {object} prototype
 * @param {ProxyHandler<object>} traps
 */
function interceptMisses(prototype, traps) {
  const parent = getPrototypeOf(prototype);
  const link = new Proxy(Object.create(parent), traps);
  originals.set(link, (parent && originals.get(parent)) ?? parent);
  setPrototypeOf(prototype, link);
}

function hideStandIns() {
  /** @type {(original: Function, receiver: any, args: any[]) => unknown} */
  const skipLink = (original, receiver, args) => {
    const prototype = apply(original, receiver, args);
    return (typeof prototype === 'object' && originals.get(prototype)) || prototype;
  };
  intercept(Function.prototype, 'toString', (original, receiver) =>
    apply(original, originals.get(receiver) ?? receiver, []),
  );
  intercept(Object, 'getPrototypeOf', skipLink);
  intercept(Reflect, 'getPrototypeOf', skipLink);
  intercept(Object.prototype, '__proto__', skipLink, 'get');
}

/** The prototype of a global class, if this browser has the class. @param {string} name @returns {object} */
function prototypeOf(name) {
  return Reflect.get(globalThis, name)?.prototype;
}

/** The page's scripts on the stack, innermost first. The observer has no URL, so it never shows. */
function pageStack() {
  // A library's own frames can fill the usual ten, and leave no room for the author's call of it.
  const usualLimit = Reflect.get(NativeError, 'stackTraceLimit');
  Reflect.set(NativeError, 'stackTraceLimit', 30);
  const stack = String(new NativeError().stack);
  Reflect.set(NativeError, 'stackTraceLimit', usualLimit);
  const frames = stack.matchAll(/(https?:\/\/\S+?):(\d+):(\d+)\)?$/gm);
  return [...frames].map(([, url, line, column]) => ({ url, line: Number(line), column: Number(column) }));
}

/** An error in the words that the browser's console uses. @param {any} error */
function errorText(error) {
  if (typeof error?.message !== 'string')
    return typeof error === 'object' ? 'Object' : String(error);
  return error.message ? `${error.name}: ${error.message}` : String(error.name);
}
