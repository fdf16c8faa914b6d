// Lists what a page shows, element by element. src/trace/outline.rs finds the rows and regions in it.

const CELL_ROLES = ['cell', 'gridcell', 'rowheader'];
const NAMED_REGIONS =
  /^(alertdialog|dialog|figure|form|grid|group|list|listbox|radiogroup|region|table|tabpanel|tree)$/;
const STATE_ATTRIBUTES =
  /^(open|lang|aria-(expanded|pressed|selected|current|invalid|valuenow|sort|disabled))$/;
const LINK_ATTRIBUTES = /^(href|src)$/;
const DRAWING_ATTRIBUTES =
  /^(x[12]?|y[12]?|c[xy]|r[xy]?|d|points|width|height|transform|fill|stroke)$/;
/** Whether an element shows is told by its presence, and motion is over when the page is read. */
const UNSEEN_INLINE_STYLES =
  /^(display|visibility|pointer-events|cursor|transition|animation|will-change|outline)/;

/** Tells an element that stayed from one that took its place. @type {WeakMap<Element, number>} */
const serials = new WeakMap();
let lastSerial = 0;
/** The elements whose text a poll or a clock has changed since the last outline. @type {WeakSet<EventTarget>} */
let changedInBackground = new WeakSet();

// The observer runs in the page's world, and only an event carries an element from there to here.
addEventListener(
  'webmcp-kit-change',
  event => {
    const [target] = event.composedPath();
    if (event.cancelable) changedInBackground.add(target);
    else changedInBackground.delete(target);
    event.stopImmediatePropagation();
  },
  true,
);

/** @param {Element} element @param {RegExp} names */
function attributesOf(element, names) {
  const chosen = [...element.attributes].filter(({ name }) => names.test(name));
  return Object.fromEntries(
    chosen.map(({ name, value }) => [name, value.replace(/^blob:.*/, 'blob:')]),
  );
}

/** @param {any} element */
function statesOf(element) {
  const states = attributesOf(element, STATE_ATTRIBUTES);
  if ('open' in states) states.open = 'true';
  if (/dialog$/.test(roleOf(element))) states.dialog = 'true';
  if (isChecked(element) !== null) states.checked = String(isChecked(element));
  else if (element.matches('input[type=password]')) states.value = element.value && '(a password)';
  else if (element.matches('select'))
    states.value = [...element.selectedOptions].map(option => option.value).join(', ');
  else if (element.matches('input, textarea, progress, meter'))
    states.value = String(element.value);
  if (element.matches(':disabled')) states.disabled = 'true';
  if (element instanceof HTMLMediaElement) states.playing = String(!element.paused);
  return states;
}

/** @param {Element} element */
function drawingOf(element) {
  const drawing = element instanceof SVGElement ? attributesOf(element, DRAWING_ATTRIBUTES) : {};
  if (element instanceof HTMLCanvasElement) drawing.pixels = canvasDigest(element);
  for (const pseudo of ['::before', '::after']) {
    const text = collapseSpace(generatedText(element, pseudo));
    if (text) drawing[pseudo] = text;
  }
  return drawing;
}

/** What a script has set in the element's `style`, custom properties too. @param {any} element */
function inlineStyleOf({ style }) {
  const names = [...(style ?? [])].filter(name => !UNSEEN_INLINE_STYLES.test(name));
  return Object.fromEntries(names.map(name => [name, style.getPropertyValue(name)]));
}

/** The heading of a cell's column, or its position in a table that has none. @param {Element} cell @param {Map<Element, string[]>} known */
function columnOf(cell, known) {
  const table = cell.closest('table, [role=table], [role=grid], [role=treegrid]') ?? cell;
  if (!known.has(table)) {
    const headers = [...table.querySelectorAll('th, [role=columnheader]')].filter(
      header => roleOf(header) === 'columnheader',
    );
    const row = [...(headers.at(-1)?.parentElement?.children ?? [])];
    known.set(
      table,
      row.map(header => collapseSpace(drawnText(header))),
    );
  }
  const position = [...(cell.parentElement?.children ?? [])].indexOf(cell);
  return known.get(table)?.[position] || String(position + 1);
}

/** Whether it holds messages that come and go by themselves. @param {Element} element */
function holdsNotices(element) {
  return (
    element.matches('[role=status], [role=alert]') ||
    (Boolean(element.closest('[aria-live]')) && getComputedStyle(element).position === 'fixed')
  );
}

/**
 * Whether it is a live region that only a screen reader gets. A router repeats the page's title in
 * one, at a moment of its own choosing.
 * @param {Element} element
 */
function isOnlySpoken(element) {
  if (!element.matches('[aria-live], [role=alert]')) return false;
  const { width, height, overflow } = getComputedStyle(element);
  return width === '1px' && height === '1px' && overflow === 'hidden';
}

/** Its own text. Frameworks put comments between the parts of one text, and a comment takes no room. @param {Element} element */
function joinedText(element) {
  if (element.matches('textarea')) return '';
  const gap = (/** @type {Node} */ child) => (child instanceof Element ? ' ' : '');
  const parts = drawnChildren(element).map(child =>
    child instanceof Text ? child.data : gap(child),
  );
  return collapseSpace(parts.join(''));
}

/** A name that is not the element's text again. @param {Element} element @param {string} role */
function ownName(element, role) {
  const isLabelled = element.matches('[aria-label], [aria-labelledby], input, img, [title]');
  const takesName = FIELD_ROLES.includes(role) || NAMED_REGIONS.test(role) || isLabelled;
  return takesName ? accessibleName(element) : '';
}

/** @param {Element} element @param {boolean} isUnsteady Its style is a matter of chance. */
function outlineNode(element, isUnsteady) {
  if (!serials.has(element)) serials.set(element, ++lastSerial);
  const role = roleOf(element);
  const name = ownName(element, role);
  return {
    serial: serials.get(element),
    selector: selectorOf(element),
    shape: `${element.localName}.${element.classList[0] ?? ''}`,
    role,
    name,
    isRegion: Boolean(name) && NAMED_REGIONS.test(role),
    text: joinedText(element),
    states: statesOf(element),
    links: attributesOf(element, LINK_ATTRIBUTES),
    drawing: drawingOf(element),
    styles: isUnsteady
      ? null
      : {
          inline: inlineStyleOf(element),
          computed: computedStyles(/** @type {HTMLElement} */ (element)),
        },
    isNotice: holdsNotices(element),
    isBackground: changedInBackground.has(element),
    isTyped: typedFields.has(element),
  };
}

function describeOutline() {
  const animated = animatedElements();
  const columns = new Map();
  /** @type {object[]} */
  const nodes = [{ selector: 'title', role: 'title', text: collapseSpace(document.title) }];
  /** @param {Element} element @param {number} depth */
  function visit(element, depth) {
        if (getComputedStyle(element).display === 'none' || isCollapsed(element)) return;
    if (isOnlySpoken(element)) return;
    const isShown = isRendered(element);
    if (isShown) {
      const isTouched = element.matches(':is(:hover, :focus):not(html, body)');
      const node = outlineNode(element, animated.has(element) || isTouched);
      const column = CELL_ROLES.includes(node.role) ? columnOf(element, columns) : '';
      nodes.push({ ...node, depth, column });
    }
    // A select's options are its value, and the drawing in a control is its icon.
    if (element.matches('select, :is(button, a) svg')) return;
    for (const child of drawnChildren(element))
      if (child instanceof Element) visit(child, depth + Number(isShown));
  }
  if (document.documentElement) visit(document.documentElement, 0);
  changedInBackground = new WeakSet();
  return nodes;
}
