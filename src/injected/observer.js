/**
 * Starts watching, before the page's own scripts run, and returns what the harness may ask.
 * @param {string} bindingName
 * @param {ObserverOptions} options
 */
function observe(bindingName, options) {
  /** Kept until asked for, where there is no binding. @type {string[]} */
  const notes = [];
  /** @type {(json: string) => void} */
  const send = Reflect.get(window, bindingName) ?? (json => notes.push(json));
  Reflect.deleteProperty(window, bindingName);
  /** @type {Reporter} */
  const report = (note, fields) => send(stringify({ note, ...fields }, (_, value) => value?.toWellFormed?.() ?? value));

  // An origin trial token in a <meta> turns the API on after this script has run.
  /** @type {NativeApi | undefined} */
  let native;
  /** @type {() => string[]} */
  let takeStorageChanges = () => [];
  const adoptNativeApi = () => {
    const getter = getOwnPropertyDescriptor(Document.prototype, 'modelContext')?.get;
    if (native || !getter || !String(getter).includes('[native code]') || typeof ModelContext !== 'function') return;
    native = {
      // A frame's first navigation can keep the window and change the document.
      get context() {
        return /** @type {ModelContext} */ (apply(getter, document, []));
      },
      getTools: ModelContext.prototype.getTools,
    };
    watchEntryPoint(report);
    watchRegistrations(report, pending.stir);
    watchListeners(report);
    if (options.offerRemovedApi) offerRemovedApi(report);
    watchMissing(ModelContext.prototype, 'modelContext', REMOVED_METHODS, report);
    watchMissing(Navigator.prototype, 'navigator', ['modelContext'], report);
    takeStorageChanges = watchStorage();
  };

  // First, so that its timer is not taken for the page's.
  if (window === top) watchSpareTime(report);
  const pending = watchPendingWork();
  hideStandIns();
  adoptNativeApi();
  if (!native) {
    const parsing = new MutationObserver(() => {
      adoptNativeApi();
      if (native || document.body) parsing.disconnect();
    });
    parsing.observe(document, { childList: true, subtree: true });
  }
  if (!isSecureContext) watchMissing(Document.prototype, 'document', ['modelContext'], report);
  if (options.blockPolyfill) blockPolyfill();
  if (options.clock) setClock(options.clock);

  return {
    /** @param {{ patience: number, first: boolean }} round */
    settle({ patience, first }) {
      adoptNativeApi();
      return survey(native, () => pending.finish(patience, first));
    },
    async describeTools() {
      const tools = native ? await apply(native.getTools, native.context, []).catch(() => []) : [];
      return tools.filter(isOwnTool).map(describeTool);
    },
    takeNotes: () => notes.splice(0),
    takeStorageChanges: () => takeStorageChanges(),
    /** @param {string[]} fromOrigins */
    async listTools(fromOrigins) {
      const tools = native ? await apply(native.getTools, native.context, [{ fromOrigins }]) : await pageTools(pageContext(native));
      return tools.map(tool => String(tool.name));
    },
    /** @param {{ name: string, input: object }} call */
    callPolyfilled: ({ name, input }) => callThrough(pageContext(native), name, input),
    /** @param {{ name: string, input: object }} call */
    callNative: ({ name, input }) => callThrough(native?.context, name, input),
  };
}
