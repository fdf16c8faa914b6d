// Runs inside Playwright MCP. It keeps what the bridge's own tools do not tell:
// frames, HTTP statuses, requests and uncaught errors. Reading it takes nothing away, so a read may be abandoned.

/** @typedef {import('playwright-core').Page} Page */
/** @typedef {import('playwright-core').Frame} Frame */
/** @typedef {{ frame: object, url: string, visit: number, status?: number, notes: unknown[], tools?: unknown, survey?: unknown }} Entry */

const LONGEST_AWAITED_REQUEST = 2000;
const KEPT_CONSOLE_LINES = 100;

/** All tabs share these. @type {Record<'events' | 'requests' | 'errors' | 'console', unknown[]>} */
const log = { events: [], requests: [], errors: [], console: [] };
/** A frame's id is its position here. @type {Frame[]} */
const knownFrames = [];
/** Requests and loads of any tab that settling waits for. @type {Set<Promise<unknown>>} */
const inFlight = new Set();
let activity = 0;
let started = false;

/** @param {Frame} frame */
function idOf(frame) {
  if (!knownFrames.includes(frame)) knownFrames.push(frame);
  return String(knownFrames.indexOf(frame));
}

/** What a selector must begin with to look inside the frame. @param {Frame} frame @returns {Promise<string>} */
async function selectorPrefix(frame) {
  const parent = frame.parentFrame();
  if (!parent) return '';
  const index = await parent.locator('iframe, frame').evaluateAll((all, owner) => all.indexOf(/** @type {any} */ (owner)), await frame.frameElement());
  return `${await selectorPrefix(parent)}iframe, frame >> nth=${index} >> internal:control=enter-frame >> `;
}

/** Runs in the page. @param {{ patience: number, first: boolean }} round */
async function surveyInPage(round) {
  const observer = Reflect.get(globalThis, '__webmcpKit');
  return observer && { survey: await observer.settle(round), tools: await observer.describeTools(), notes: observer.takeNotes(), origin };
}

/** @param {Promise<unknown>} work */
function expect(work) {
  const limit = new Promise(resolve => AbortSignal.timeout(LONGEST_AWAITED_REQUEST).addEventListener('abort', resolve));
  /** @type {Promise<unknown>} */
  const ended = Promise.race([work.catch(() => {}), limit]).then(() => inFlight.delete(ended));
  inFlight.add(ended);
  activity++;
}

/** @param {import('playwright-core').Request} request */
function recordRequest(request) {
  if (request.serviceWorker()) return;
  const sent = { method: request.method(), url: request.url(), body: request.postData(), status: /** @type {number | undefined} */ (undefined) };
  log.requests.push(sent);
  const answered = request.response().then(response => {
    sent.status = response?.status();
    return response?.finished();
  }).catch(() => {});
  if (!['eventsource', 'media', 'ping'].includes(request.resourceType())) expect(answered);
}

/** @param {Page} page */
function follow(page) {
  /** @type {Entry[]} */
  const documents = [];
  /** @type {Map<Frame, Entry>} */
  const live = new Map();
  /** The status of each frame's next document. @type {Map<Frame, number>} */
  const arriving = new Map();
  /** Held until this tab is read, so that the step which shows them does not depend on timing. @type {unknown[]} */
  const events = [];
  let visit = 0;

  /** @param {Frame} frame @param {number} [status] */
  const begin = (frame, status) => {
    const top = !frame.parentFrame();
    if (top) visit++;
    /** @type {Entry} */
    const entry = { frame: { id: idOf(frame), top }, url: frame.url(), visit, status, notes: [] };
    documents.push(entry);
    live.set(frame, entry);
    return entry;
  };

  page.on('response', response => {
    if (!response.request().isNavigationRequest() || response.status() === 204) return;
    const frame = response.frame();
    if (response.headers().location) events.push({ navigated: { url: response.url(), status: response.status(), top: !frame.parentFrame() } });
    else arriving.set(frame, response.status());
  });
  page.on('framenavigated', frame => {
    const [entry, status, url, top] = [live.get(frame), arriving.get(frame), frame.url(), !frame.parentFrame()];
    if (arriving.delete(frame) || !entry) {
      begin(frame, status);
      events.push({ navigated: { url, status, top } });
      expect(frame.waitForLoadState());
    } else if (entry.url !== url) {
      entry.url = url;
      if (top) events.push({ routed: { url } });
    }
  });
  page.on('pageerror', ({ name, message }) => log.errors.push({ visit, message: name ? `${name}: ${message}` : message }));
  page.on('console', line => log.console.push(`${line.type()}: ${line.text()}`) > KEPT_CONSOLE_LINES && log.console.shift());

  /** Says whether the frame had work to finish. @param {Frame} frame @param {number} patience @param {boolean} first */
  async function survey(frame, patience, first) {
    const entry = live.get(frame) ?? begin(frame);
    const answer = await frame.evaluate(surveyInPage, { patience, first }).catch(() => null);
    if (!answer) return answer === null && !frame.isDetached();
    entry.notes.push(...answer.notes.map((/** @type {string} */ note) => JSON.parse(note)));
    Object.assign(entry, { survey: answer.survey, tools: answer.tools });
    Object.assign(entry.frame, { origin: answer.origin });
    return answer.survey.waited;
  }

  /** The settling rule of the built-in driver. @param {number} patience Milliseconds. */
  async function settle(patience) {
    const limit = Date.now() + patience;
    for (let round = 0, quiet = false; !quiet && (!round || Date.now() < limit); round++) {
      await Promise.all(inFlight);
      const [before, frames] = [activity, page.frames().filter(frame => frame.url())];
      const waited = await Promise.all(frames.map(frame => survey(frame, Math.max(limit - Date.now(), 0), !round)));
      quiet = !waited.includes(true) && activity === before && (round > 0 || frames.length < 2);
    }
  }

  Reflect.set(page, 'webmcpKit', {
    /** @param {number | null} patience */
    async read(patience) {
      if (patience !== null) await settle(patience);
      log.events.push(...events.splice(0));
      const current = page.frames().flatMap(frame => live.get(frame) ?? []);
      return { ...log, documents, live: current.map(entry => documents.indexOf(entry)) };
    },
    /** @param {string} id */
    selectorPrefix: id => selectorPrefix(knownFrames[Number(id)]),
    awaitLoad: () => page.waitForLoadState().then(() => null),
    countTabs: () => page.context().pages().length,
  });
}

/** The bridge calls this for each tab, but only after a new tab's first scripts have run. @param {{ page: Page }} tab */
exports.default = ({ page }) => {
  if (Reflect.has(page, 'webmcpKit')) return;
  // The bridge replaces a dead browser without a word, and the run must not go on in a blank one.
  if (started) throw new Error('Target page, context or browser has been closed');
  started = true;
  follow(page);
  page.context().on('page', follow).on('request', recordRequest);
};
