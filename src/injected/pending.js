// The page's half of the settling rule, as docs/limits.md states it. It also runs in workers.

const LONGEST_AWAITED_TIMER = 1000;
const LONGEST_AWAITED_PROMISE = 2000;
/** A timer that the same line has set again this often is a loop. */
const LOOP_REPEATS = 3;
/** A loop that an action began may be a finite job, so it gets this long to end. */
const LOOP_GRACE = { timer: 3000, frame: 1000, idle: 0 };
/** Shorter timers are too frequent to report, and do not load frames or register tools. */
const SHORTEST_ANNOUNCED_TIMER = 100;
const MOST_TURNS = 50;

const TIMER_FUNCTIONS = /** @type {const} */ ([
  ['setTimeout', 'clearTimeout', 'timer'],
  ['setInterval', 'clearInterval', 'timer'],
  ['requestAnimationFrame', 'cancelAnimationFrame', 'frame'],
  ['requestIdleCallback', 'cancelIdleCallback', 'idle'],
]);

/** @param {Causes} causes */
function watchPendingWork(causes) {
  const { setTimeout, clearTimeout, MessageChannel } = globalThis;
  const { postMessage } = MessagePort.prototype;
  const now = performance.now.bind(performance);
  /** @type {Set<Work>} */
  const pending = new Set();
  /** @type {Map<string, Work>} */
  const timers = new Map();
  /** By the delay and the place in the page's code that set the timer. @type {Map<string, Loop>} */
  const loops = new Map();
  /** When each timer fires that is too long to be waited for. @type {Map<string, number>} */
  const longTimers = new Map();
  let activity = 0;
  let changedAt = -Infinity;
  const noteActivity = () => void activity++;

  /** @param {Work | undefined} work */
  function end(work) {
    if (work && pending.delete(work)) work.wake?.();
  }

  /**
   * Waits for work that ends with an event or a promise. Returns the function that ends it.
   * @param {string} label
   */
  function begin(label) {
    const cause = causes.current();
    /** @type {Work} */
    const work = { label, action: cause.action, began: now() };
    if (!cause.background) pending.add(work);
    return () => {
      causes.enter(cause);
      end(work);
    };
  }

  /**
   * @param {string} start The name of the function that sets it.
   * @param {keyof typeof LOOP_GRACE} kind
   * @param {number} delay
   * @param {(fire: () => void) => number} set
   */
  function trackTimer(start, kind, delay, set) {
    const cause = causes.current();
    const site = `${delay} ${new NativeError().stack}`;
    const isInterval = start === 'setInterval';
    const loop = loops.get(site) ?? {
      site,
      kind,
      runs: 0,
      began: now(),
      repeats: isInterval ? 1 : LOOP_REPEATS,
    };
    const isLong = delay > LONGEST_AWAITED_TIMER;
    const runsBefore = loop.runs;
    /** @type {Work} */
    const work = {
      label: kind === 'timer' ? `a timer of ${delay} ms` : `${start}()`,
      action: cause.action,
      began: now(),
      loop,
    };
    const id = set(() => {
      const background = cause.background || isLong || loop.runs >= loop.repeats;
      // Timers that one line sets side by side are one round of a loop, not several.
      loop.runs = isInterval ? loop.runs + 1 : Math.max(loop.runs, runsBefore + 1);
      causes.enter({ ...cause, background });
      if (delay >= SHORTEST_ANNOUNCED_TIMER) causes.announce();
      if (isInterval) work.wake?.();
      else clearTimer(kind + id);
    });
    if (!isLong) {
      loops.set(site, loop);
      timers.set(kind + id, work);
      pending.add(work);
    } else if (!isInterval && !cause.background) {
      longTimers.set(kind + id, now() + delay);
    }
    return id;
  }

  /** @param {string} key */
  function clearTimer(key) {
    end(timers.get(key));
    timers.delete(key);
    longTimers.delete(key);
  }

  for (const [start, stop, kind] of TIMER_FUNCTIONS) {
    intercept(globalThis, start, (original, receiver, args) => {
      const [callback, ...rest] = args;
      if (typeof callback !== 'function') return apply(original, receiver, args);
      const delay = (kind === 'timer' && Number(rest[0])) || 0;
      return trackTimer(start, kind, delay, fire => {
        const run = (/** @type {unknown[]} */ ...given) => {
          fire();
          apply(callback, globalThis, given);
        };
        return apply(original, receiver, [run, ...rest]);
      });
    });
    beforeEachCall(globalThis, stop, (_, [id]) => clearTimer(kind + id));
  }
  // Schedulers such as React's queue their work with messages.
  for (const owner of ['MessagePort', 'Worker', 'BroadcastChannel']) {
    beforeEachCall(prototypeOf(owner), 'postMessage', noteActivity);
  }

  /** @param {Work} work @param {boolean} thorough */
  function isAwaited(work, thorough) {
    const { loop, action } = work;
    if ((loop ?? work).abandoned) return false;
    if (!loop) return now() - work.began < LONGEST_AWAITED_PROMISE || (thorough && action > 0);
    // The browser pauses animation frames where nobody can see them.
    if (
      loop.kind !== 'timer' &&
      (globalThis.top !== globalThis.window || globalThis.document?.hidden !== false)
    )
      return false;
    if (loop.runs < loop.repeats) return true;
    if (action === 0 || (!thorough && loop.kind === 'timer')) return false;
    const keepsChangingThePage = thorough && now() - changedAt <= LONGEST_AWAITED_TIMER;
    return now() - loop.began < LOOP_GRACE[loop.kind] || keepsChangingThePage;
  }

  /** Lets the tasks that are queued run, and those that they queue. */
  async function drainTasks() {
    for (let seen = -1, turns = 0; seen !== activity && turns < MOST_TURNS; turns++) {
      seen = activity;
      await new NativePromise(resolve => {
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = resolve;
        apply(postMessage, port2, [null]);
      });
    }
  }

  /**
   * Says whether `promises` all settled in time.
   * @param {Promise<unknown>[]} promises
   * @param {number} patience Milliseconds.
   * @returns {Promise<boolean>}
   */
  function within(promises, patience) {
    return new NativePromise(resolve => {
      const limit = setTimeout(resolve, patience, false);
      NativePromise.allSettled(promises).then(() => {
        clearTimeout(limit);
        resolve(true);
      });
    });
  }

  /**
   * Waits for what is pending now, and names it.
   * @param {Round} round
   */
  async function finish({ patience, thorough }) {
    await drainTasks();
    const awaited = patience ? [...pending].filter(work => isAwaited(work, thorough)) : [];
    const ends = awaited.map(work => new NativePromise(wake => (work.wake = () => wake(null))));
    // A promise may stop being awaited meanwhile, so no round is longer than that takes.
    if (ends.length) await within(ends, Math.min(patience, LONGEST_AWAITED_PROMISE));
    return { waitedFor: [...new Set(awaited.map(work => work.label))] };
  }

  return {
    begin,
    finish,
    within,
    noteActivity,
    longTimerIn: () => (longTimers.size ? Math.min(...longTimers.values()) - now() : null),
    noteChange: () => void (changedAt = now()),
    /** Work that has outlasted a whole step is never waited for again. */
    abandon: () => pending.forEach(work => ((work.loop ?? work).abandoned = true)),
    /** A line that ran for an earlier action starts afresh, unless its loop is still going. */
    forgetEndedLoops() {
      loops.clear();
      pending.forEach(({ loop }) => loop && loops.set(loop.site, loop));
    },
  };
}
