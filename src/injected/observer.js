// Installs the watchers before a page's or a worker's own scripts run, and returns what the harness may ask.

/** Takes the harness's binding out of the page's sight. @param {string} bindingName @returns {Reporter} */
function makeReporter(bindingName) {
  /** @type {(json: string) => void} */
  const send = Reflect.get(globalThis, bindingName) ?? (() => {});
  Reflect.deleteProperty(globalThis, bindingName);
  return (note, fields) =>
    send(stringify({ note, ...fields }, (_, value) => value?.toWellFormed?.() ?? value));
}

/** @param {string} bindingName @param {ObserverOptions} options */
function observeWorker(bindingName, options) {
  // A worker that is paused at its start has no timers yet, so these stand in until it has.
  for (const name of ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval']) {
    const forward = (/** @type {unknown[]} */ ...args) =>
      apply(Reflect.get(getPrototypeOf(globalThis) ?? {}, name), globalThis, args);
    defineProperty(globalThis, name, { value: forward, configurable: true, writable: true });
  }
  const report = makeReporter(bindingName);
  const causes = followCauses(report);
  const pending = watchPendingWork(causes);
  watchAsyncApis(pending, causes);
  const guardSockets = guardMessages(report);
  watchSockets(options.sockets, report);
  return {
    settle: pending.finish,
    abandon: pending.abandon,
    guardSockets,
    beginAction() {
      causes.beginAction();
      pending.forgetEndedLoops();
    },
  };
}

/** The browser's own API, unless it has none or a polyfill stands in its place. @returns {NativeApi | undefined} */
function findNativeApi() {
  const getter = getOwnPropertyDescriptor(Document.prototype, 'modelContext')?.get;
  if (!getter || !String(getter).includes('[native code]') || typeof ModelContext !== 'function')
    return undefined;
  return {
    // A frame's first navigation can keep the window and change the document.
    get context() {
      return /** @type {ModelContext} */ (apply(getter, document, []));
    },
    getTools: ModelContext.prototype.getTools,
  };
}

/** An origin trial token in a <meta> turns the API on while the head is parsed. @param {() => boolean} adopt */
function adoptWhileParsing(adopt) {
  if (adopt()) return;
  const parsing = new MutationObserver(() => {
    if (adopt() || document.body) parsing.disconnect();
  });
  parsing.observe(document, { childList: true, subtree: true });
}

/** @param {string} bindingName @param {ObserverOptions} options */
function observePage(bindingName, options) {
  const report = makeReporter(bindingName);
  // These come before timers are watched, so that their own are not taken for the page's.
  const { setTimeout } = window;
  if (window === top) watchSpareTime(report);
  const causes = followCauses(report);
  const pending = watchPendingWork(causes);
  const calls = watchCalls(report, causes, pending, setTimeout, options.watchesInput);
  const rendering = watchRendering(pending);
  const tokens = watchMetaTokens();
  const takeStorageChanges = watchStorage(causes);
  watchAsyncApis(pending, causes);
  const guardSockets = guardMessages(report);
  watchSockets(options.sockets, report);
  answerAsFullBrowser();
  hideStandIns();

  /** @type {NativeApi | undefined} */
  let native;
  function adoptNativeApi() {
    if (native || !(native = findNativeApi())) return Boolean(native);
    watchEntryPoint(report);
    watchRegistrations(report, calls, () => {
      pending.noteActivity();
      tokens.noteRegistration();
      causes.announce();
    });
    watchListeners(report);
    watchAnnouncement(report);
    calls.watchExecuteTool();
    if (options.offerRemovedApi) offerRemovedApi(report);
    watchMissing(ModelContext.prototype, 'modelContext', REMOVED_METHODS, report);
    watchMissing(Navigator.prototype, 'navigator', ['modelContext'], report);
    return true;
  }
  adoptWhileParsing(adoptNativeApi);
  if (!isSecureContext) watchMissing(Document.prototype, 'document', ['modelContext'], report);
  if (options.blockPolyfill) blockPolyfill();
  if (options.clock) setClock(options.clock);
  if (options.seed !== null) seedRandomness(options.seed);

  /** @param {Round} round */
  async function finishWork(round) {
    // An animation is moved to its end only once no timer or request is left that it could overtake.
    let waitedFor = round.skipsAnimations ? (await pending.finish(round)).waitedFor : [];
    if (!waitedFor.length) waitedFor = await rendering.finish(round);
    if (!waitedFor.length) waitedFor = (await pending.finish(round)).waitedFor;
    return {
      waitedFor,
      longTimerIn: pending.longTimerIn(),
      metaTokens: tokens.describe(),
      storageChanges: takeStorageChanges(),
    };
  }

  return {
    /** @param {Round} round */
    settle(round) {
      adoptNativeApi();
      return survey(native, round.restored, () => finishWork(round));
    },
    abandon: pending.abandon,
    guardSockets,
    beginAction() {
      causes.beginAction();
      pending.forgetEndedLoops();
      rendering.beginAction();
      calls.beginAction();
    },
    handlerOf: calls.handlerOf,
    /** @param {string[]} fromOrigins */
    async listTools(fromOrigins) {
      const tools = native
        ? await apply(native.getTools, native.context, [{ fromOrigins }])
        : await pageTools(pageContext(native));
      return tools.map(tool => String(tool.name));
    },
    /** @param {{ name: string, input: object }} call */
    callPolyfilled: ({ name, input }) => callThrough(pageContext(native), name, input),
    /** @param {{ name: string, input: object }} call */
    callNative: ({ name, input }) => callThrough(native?.context, name, input),
  };
}
