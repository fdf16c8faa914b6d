// Sees from inside what a call of a tool does: what it returns, when it draws, and what the browser refuses it.

/** A change that first comes this long after the answer is too late for the agent's next look. */
const ANSWER_GRACE = 200;
/** A pending call that has changed the page so often is getting somewhere. */
const PROGRESS_CHANGES = 4;
const MOST_INSPECTED_VALUES = 10_000;

/** Methods that the browser refuses without a gesture, by their class. */
const GESTURE_METHODS = {
  Element: ['requestFullscreen', 'webkitRequestFullscreen', 'requestPointerLock'],
  Navigator: ['share'],
  HTMLInputElement: ['showPicker'],
  HTMLSelectElement: ['showPicker'],
  HTMLVideoElement: ['requestPictureInPicture'],
  PaymentRequest: ['show'],
  MediaDevices: ['getDisplayMedia'],
  EyeDropper: ['open'],
  Bluetooth: ['requestDevice'],
  USB: ['requestDevice'],
  HID: ['requestDevice'],
  Serial: ['requestPort'],
};

/**
 * Names the first part of a result that JSON cannot carry. It runs none of the page's getters.
 * @param {unknown} result
 */
function findLostValue(result) {
  let budget = MOST_INSPECTED_VALUES;
  /** @type {unknown[]} */
  const ancestors = [];
  /** @param {any} value @param {string} path @returns {string | undefined} */
  function inspect(value, path) {
    if (typeof value === 'bigint')
      return 'toJSON' in BigInt.prototype ? undefined : `a BigInt at ${path}`;
    if (typeof value !== 'object' || value === null || budget-- < 0 || 'toJSON' in value)
      return undefined;
    if (ancestors.includes(value)) return `a cycle at ${path}`;
    if (value instanceof Node) return `a DOM node at ${path}`;
    if (value instanceof Map || value instanceof Set)
      return `a ${value instanceof Map ? 'Map' : 'Set'} at ${path}`;
    ancestors.push(value);
    for (const key of Object.keys(value)) {
      const lost = inspect(own(value, key), `${path}.${key}`);
      if (lost) return lost;
    }
    ancestors.pop();
    return undefined;
  }
  return inspect(result, '$');
}

/**
 * Returns a function that lists the arguments which the handler has not read by name.
 * A spread reads each field once, and is known by the handler's text, since the input must keep its own keys.
 * @param {Record<string, unknown>} input
 * @param {Function} handler
 */
function watchReads(input, handler) {
  if (typeof input !== 'object' || input === null) return undefined;
  const reads = new Map(Object.keys(input).map(key => [key, 0]));
  for (const key of reads.keys()) {
    let value = input[key];
    defineProperty(input, key, {
      enumerable: true,
      configurable: true,
      get: () => (reads.set(key, (reads.get(key) ?? 0) + 1), value),
      set: changed => void (value = changed),
    });
  }
  const text = String(handler);
  const parameter = /^[^(=]*\(\s*(\w+)|^(?:async\s+)?(\w+)\s*=>/.exec(text)?.slice(1).join('');
  const spreads = Boolean(parameter) && new RegExp(`\\.\\.\\.\\s*${parameter}\\s*[,}]`).test(text);
  const isUnread = (/** @type {string} */ key) =>
    !reads.get(key) || (spreads && reads.get(key) === 1 && !text.includes(key));
  return () => [...reads.keys()].filter(isUnread);
}

/** Whether a change put a button or a field on the screen. @param {MutationRecord} record */
function showsControl({ type, target, addedNodes, attributeName }) {
  const reveals =
    type === 'attributes' &&
    /^(hidden|open|class|style|disabled)$/.test(attributeName ?? '') &&
    target !== document.body;
  const controls = ':is(button, input, select, textarea):enabled, [role=button]';
  return [...(reveals ? [target] : addedNodes)].some(
    node =>
      node instanceof Element &&
      [node, ...node.querySelectorAll(controls)].some(
        element => element.matches(controls) && element.checkVisibility(),
      ),
  );
}

/** Returns a function that tells outline.js whose texts a poll or a clock has changed, and when other work has written over them. */
function markBackgroundChanges() {
  const { dispatchEvent } = EventTarget.prototype;
  const NativeEvent = Event;
  /** @type {WeakSet<Node>} */
  const marked = new WeakSet();
  const textOf = (/** @type {NodeList} */ nodes) =>
    [...nodes].map(node => node.textContent).join('');
  return (/** @type {MutationRecord[]} */ records, /** @type {boolean} */ isBackground) => {
    for (const { type, target, addedNodes, removedNodes } of records) {
      const element = type === 'characterData' ? target.parentNode : target;
      if (!element || type === 'attributes' || !(isBackground || marked.has(element))) continue;
      const isRedrawn = type === 'childList' && textOf(addedNodes) === textOf(removedNodes);
      if (isBackground && isRedrawn) continue;
      marked.add(element);
      const options = { cancelable: isBackground, composed: true };
      apply(dispatchEvent, element, [new NativeEvent('webmcp-kit-change', options)]);
    }
  };
}

/**
 * @param {Reporter} report
 * @param {Causes} causes
 * @param {PendingWork} pending
 * @param {Window["setTimeout"]} setTimeout The browser's own, so that settling does not wait for these timers.
 * @param {boolean} watchesInput
 */
function watchCalls(report, causes, pending, setTimeout, watchesInput) {
  /** @type {Map<string, Function>} The handler of each tool that has been called. */
  const handlers = new Map();
  const { then } = NativePromise.prototype;
  /** @type {CallTrace | undefined} */
  let latest;
  const markChanges = markBackgroundChanges();
  /** @param {string} signal @param {Record<string, unknown>} fields */
  const reportSignal = (signal, fields) => report('signal', { signal, ...fields });

  // A framework draws in a task of its own, which has no cause. So a change counts for a call if the call's work ran just before it.
  const changes = new MutationObserver(records => {
    const cause = causes.current();
    if (cause.action > 0) pending.noteChange();
    markChanges(records, cause.background && !cause.call);
    const call = cause.call ?? (cause.background ? undefined : latest);
    if (!call) return;
    if (call.canceled && call.resumed) reportSignal('changedAfterCancel', { tool: call.tool });
    if (!call.changed && (!call.overdue || call.resumed))
      reportSignal('changed', { tool: call.tool, late: call.overdue });
    if (!call.answered && !call.asked && (call.asked = records.some(showsControl)))
      reportSignal('showedControl', { tool: call.tool });
    if (!call.answered && call.resumed && ++call.progress === PROGRESS_CHANGES)
      reportSignal('showedProgress', { tool: call.tool });
    call.changed = true;
    call.resumed = false;
  });

  /** @param {string} api */
  function noteGestureApi(api) {
    const { call } = causes.current();
    if (call && !navigator.userActivation.isActive)
      reportSignal('noGesture', { tool: call.tool, api });
  }
  for (const [owner, methods] of Object.entries(GESTURE_METHODS)) {
    methods.forEach(method =>
      beforeEachCall(prototypeOf(owner), method, () => noteGestureApi(`${method}()`)),
    );
  }
  for (const picker of ['showOpenFilePicker', 'showSaveFilePicker', 'showDirectoryPicker']) {
    beforeEachCall(window, picker, () => noteGestureApi(`${picker}()`));
  }
  // The harness lets every popup through, and a visitor's browser does not.
  beforeEachCall(
    window,
    'open',
    (_, [, target]) => (!target || target === '_blank') && noteGestureApi('window.open()'),
  );
  beforeEachCall(
    HTMLElement.prototype,
    'click',
    element => element.type === 'file' && noteGestureApi('a file chooser'),
  );
  beforeEachCall(
    Document.prototype,
    'execCommand',
    (_, [command]) => /^(copy|cut)$/.test(command) && noteGestureApi(`execCommand('${command}')`),
  );

  // A page that has been given the permission needs no gesture, so only a refusal counts.
  for (const method of ['write', 'writeText', 'read', 'readText']) {
    intercept(prototypeOf('Clipboard'), method, (original, receiver, args) => {
      const { call } = causes.current();
      const result = apply(original, receiver, args);
      if (!call) return result;
      return apply(then, result, [
        undefined,
        (/** @type {DOMException} */ error) => {
          if (error.name === 'NotAllowedError')
            reportSignal('noGesture', { tool: call.tool, api: `clipboard.${method}()` });
          throw error;
        },
      ]);
    });
  }

  addEventListener(
    'securitypolicyviolation',
    ({ disposition, effectiveDirective, blockedURI }) => {
      if (disposition === 'enforce')
        reportSignal('violation', { directive: effectiveDirective, blocked: blockedURI });
    },
    true,
  );

  /** @param {CallTrace} call @param {unknown} result */
  function noteAnswer(call, result) {
    call.answered = true;
    if (causes.current() !== call.firstTask) reportSignal('waited', { tool: call.tool });
    call.unread?.().forEach(name => reportSignal('unread', { tool: call.tool, name }));
    const what = findLostValue(result);
    if (what) reportSignal('lostInJson', { tool: call.tool, what });
    setTimeout(() => Object.assign(call, { overdue: true, resumed: false }), ANSWER_GRACE);
  }

  return {
    beginAction() {
      changes.observe(document, {
        subtree: true,
        childList: true,
        attributes: true,
        characterData: true,
      });
    },
    hasBegun: () => Boolean(latest),
    handlerOf: (/** @type {string} */ name) => handlers.get(name),
    /** A stand-in for a tool's `execute`. @param {() => string} nameOf @param {Function} execute */
    trace: (nameOf, execute) =>
      new Proxy(execute, {
        apply(original, receiver, args) {
          /** @type {CallTrace} */
          const call = (latest = {
            tool: nameOf(),
            changed: false,
            progress: 0,
            overdue: false,
            canceled: false,
            resumed: false,
          });
          args[1]?.signal?.addEventListener('abort', () =>
            Object.assign(call, { canceled: true, resumed: false }),
          );
          causes.enter({ ...causes.current(), call });
          call.firstTask = causes.current();
          handlers.set(call.tool, original);
          if (watchesInput) call.unread = watchReads(args[0], original);
          const result = apply(original, receiver, args);
          if (result instanceof NativePromise) {
            apply(then, result, [
              (/** @type {unknown} */ value) => noteAnswer(call, value),
              () => {},
            ]);
          } else {
            noteAnswer(call, result);
          }
          return result;
        },
      }),
    /** A page that falls back to an object when JSON text is refused works, and is not reported. */
    watchExecuteTool() {
      let objectInputs = 0;
      intercept(ModelContext.prototype, 'executeTool', (original, receiver, args) => {
        const result = apply(original, receiver, args);
        if (typeof args[1] !== 'string') objectInputs++;
        if (typeof args[1] !== 'string' || !(result instanceof NativePromise)) return result;
        const stack = pageStack();
        return apply(then, result, [
          undefined,
          (/** @type {unknown} */ error) => {
            const end = pending.begin('executeTool()');
            setTimeout(() => {
              if (error instanceof TypeError && !objectInputs) reportSignal('textInput', { stack });
              end();
            });
            throw error;
          },
        ]);
      });
    },
  };
}
