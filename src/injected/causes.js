// Follows why the code that is running now runs: which action began it, and which call of a tool.
// A cause is handed from a task to the timers and requests that it starts, and from those to their callbacks.

/** A promise's continuations run within this many microtasks of the task that resolved it. */
const CONTINUATION_DEPTH = 48;

/** @param {Reporter} report */
function followCauses(report) {
  const settled = NativePromise.resolve();
  const { then } = NativePromise.prototype;
  /** Counts the steps that have acted on this document. Its own load is action 0. */
  let action = 0;
  /** @type {Cause | undefined} */
  let running;
  let isAnnounced = false;

  function leave() {
    running = undefined;
    if (isAnnounced) report('unawaited', { running: false });
    isAnnounced = false;
  }

  /** Makes `cause` the current one until the microtasks of this task have run. @param {Cause} cause */
  function enter(cause) {
    leave();
    const entered = (running = { ...cause });
    if (cause.call) cause.call.resumed = true;
    let depth = 0;
    const descend = () => {
      if (running !== entered) return;
      if (++depth < CONTINUATION_DEPTH) apply(then, settled, [descend]);
      else leave();
    };
    descend();
  }

  return {
    enter,
    /** @returns {Cause} */
    current: () => running ?? { action, background: false },
    beginAction: () => void action++,
    /** Tells the harness that what it hears next comes from work that settling does not wait for. */
    announce() {
      if (!running?.background || isAnnounced) return;
      isAnnounced = true;
      report('unawaited', { running: true });
    },
  };
}
