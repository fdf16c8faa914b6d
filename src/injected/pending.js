// The page's half of the settling rule: short timers and queued tasks.

const LONGEST_AWAITED_TIMER = 1000;
/** A timer that comes back this often in one settling is a loop, and is never awaited again. */
const LOOP_REPEATS = 3;
const MOST_TURNS = 50;

function watchPendingWork() {
  const { setTimeout, clearTimeout, MessageChannel } = window;
  const { postMessage } = MessagePort.prototype;
  const { toString } = Function.prototype;
  /** @type {Map<string, { callback: Function, delay: number, ended?: () => void }>} */
  const timers = new Map();
  /** @type {Map<string, number>} */
  const repeats = new Map();
  let activity = 0;

  /** @param {string} key */
  const end = key => {
    timers.get(key)?.ended?.();
    timers.delete(key);
  };
  for (const [start, stop, kind] of [
    ['setTimeout', 'clearTimeout', 'timer'],
    ['setInterval', 'clearInterval', 'timer'],
    ['requestAnimationFrame', 'cancelAnimationFrame', 'frame'],
    ['requestIdleCallback', 'cancelIdleCallback', 'idle'],
  ]) {
    intercept(window, start, (original, receiver, args) => {
      const [callback, ...rest] = args;
      const delay = (kind === 'timer' && Number(rest[0])) || 0;
      if (typeof callback !== 'function' || delay > LONGEST_AWAITED_TIMER) return apply(original, receiver, args);
      const id = apply(original, receiver, [(/** @type {unknown[]} */ ...given) => {
        end(kind + id);
        apply(callback, window, given);
      }, ...rest]);
      timers.set(kind + id, { callback, delay });
      return id;
    });
    overhear(window, stop, (_, [id]) => end(kind + id));
  }
  const stir = () => void activity++;
  // Schedulers such as React's queue their work this way.
  overhear(MessagePort.prototype, 'postMessage', stir);

  /** @returns {Promise<unknown>} */
  const turn = () => new NativePromise(resolve => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = resolve;
    apply(postMessage, port2, [null]);
  });

  /**
   * Waits for what is pending now, and says whether there was anything.
   * @param {number} patience Milliseconds.
   * @param {boolean} first Whether this round begins a settling.
   */
  async function finish(patience, first) {
    if (first) repeats.forEach((count, kind) => count < LOOP_REPEATS && repeats.delete(kind));
    let turns = 0;
    for (let seen = -1; seen !== activity && turns < MOST_TURNS; turns++) {
      seen = activity;
      await turn();
    }
    const kinds = new Set();
    const awaited = [...timers].filter(([key, { callback, delay }]) => {
      // The browser pauses animation frames where nobody can see them, as in a child frame.
      if (!key.startsWith('timer') && window !== top) return false;
      const kind = `${delay} ${apply(toString, callback, []).slice(0, 200)}`;
      return (repeats.get(kind) ?? 0) < LOOP_REPEATS && kinds.add(kind);
    });
    kinds.forEach(kind => repeats.set(kind, (repeats.get(kind) ?? 0) + 1));
    if (!awaited.length || !patience) return false;
    await new NativePromise(resolve => {
      const limit = setTimeout(resolve, patience);
      const ends = awaited.map(([, timer]) => new NativePromise(ended => (timer.ended = () => ended(null))));
      NativePromise.all(ends).then(() => resolve(clearTimeout(limit)));
    });
    return true;
  }

  return { stir, finish };
}
