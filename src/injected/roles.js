// ARIA roles, as Playwright's `getByRole` finds them. tests/suite/aria.rs compares the two.

/** The roles that do not depend on an element's attributes or place. @type {Record<string, string>} */
const TAG_ROLES = {
  article: 'article',
  aside: 'complementary',
  blockquote: 'blockquote',
  button: 'button',
  caption: 'caption',
  code: 'code',
  datalist: 'listbox',
  dd: 'definition',
  del: 'deletion',
  details: 'group',
  dfn: 'term',
  dialog: 'dialog',
  dt: 'term',
  em: 'emphasis',
  fieldset: 'group',
  figure: 'figure',
  h1: 'heading',
  h2: 'heading',
  h3: 'heading',
  h4: 'heading',
  h5: 'heading',
  h6: 'heading',
  hr: 'separator',
  html: 'document',
  ins: 'insertion',
  li: 'listitem',
  main: 'main',
  mark: 'mark',
  math: 'math',
  menu: 'list',
  meter: 'meter',
  nav: 'navigation',
  ol: 'list',
  optgroup: 'group',
  option: 'option',
  output: 'status',
  p: 'paragraph',
  progress: 'progressbar',
  search: 'search',
  strong: 'strong',
  sub: 'subscript',
  sup: 'superscript',
  svg: 'img',
  table: 'table',
  tbody: 'rowgroup',
  textarea: 'textbox',
  tfoot: 'rowgroup',
  thead: 'rowgroup',
  time: 'time',
  tr: 'row',
  ul: 'list',
};
/** @type {Record<string, string>} */
const INPUT_ROLES = {
  button: 'button',
  checkbox: 'checkbox',
  file: 'button',
  hidden: '',
  image: 'button',
  number: 'spinbutton',
  radio: 'radio',
  range: 'slider',
  reset: 'button',
  search: 'searchbox',
  submit: 'button',
};
const FIELD_ROLES = [
  'textbox',
  'searchbox',
  'combobox',
  'listbox',
  'checkbox',
  'radio',
  'switch',
  'slider',
  'spinbutton',
];
const SECTIONS =
  'article, aside, main, nav, section, [role=article], [role=complementary], [role=main], [role=navigation], [role=region]';

/** The parent in the tree as it is drawn, through slots and shadow roots. @param {Element} element @returns {Element | null} */
function drawnParent(element) {
  return (
    element.assignedSlot ??
    element.parentElement ??
    /** @type {ShadowRoot} */ (element.parentNode)?.host ??
    null
  );
}

/** The element, and then all that it is drawn inside. @param {Element} element */
function selfAndAncestors(element) {
  const line = [];
  for (let /** @type {Element | null} */ next = element; next; next = drawnParent(next))
    line.push(next);
  return line;
}

/** @param {Element} element @returns {Node[]} */
function drawnChildren(element) {
  const assigned =
    element instanceof HTMLSlotElement ? element.assignedNodes({ flatten: true }) : [];
  return assigned.length ? assigned : [...(element.shadowRoot ?? element).childNodes];
}

/** @param {HTMLTableCellElement} cell */
function headerRole(cell) {
  if (cell.scope) return cell.scope.startsWith('row') ? 'rowheader' : 'columnheader';
  const neighbours = [cell.previousElementSibling, cell.nextElementSibling];
  const standsBesideData = neighbours.some(
    other => other?.localName === 'td' && (other.textContent?.trim() || other.children.length),
  );
  return standsBesideData ? 'rowheader' : 'columnheader';
}

/** @param {Element} element @returns {string} */
function implicitRole(element) {
  const isNamed = () => element.matches('[aria-label], [aria-labelledby]');
  if (element instanceof HTMLInputElement) {
    return element.list && /^(text|search|email|tel|url)$/.test(element.type)
      ? 'combobox'
      : (INPUT_ROLES[element.type] ?? 'textbox');
  }
  if (element instanceof HTMLSelectElement)
    return element.multiple || element.size > 1 ? 'listbox' : 'combobox';
  switch (element.localName) {
    case 'a':
    case 'area':
      return element.hasAttribute('href') ? 'link' : '';
    case 'img':
      return element.matches('[alt=""]:not([title], [tabindex])') && !isNamed()
        ? 'presentation'
        : 'img';
    case 'header':
      return element.closest(SECTIONS) ? '' : 'banner';
    case 'footer':
      return element.closest(SECTIONS) ? '' : 'contentinfo';
    case 'form':
      return isNamed() ? 'form' : '';
    case 'section':
      return isNamed() ? 'region' : '';
    case 'td':
      return element.closest('table')?.matches('[role=grid], [role=treegrid]')
        ? 'gridcell'
        : 'cell';
    case 'th':
      return headerRole(/** @type {HTMLTableCellElement} */ (element));
    default:
      return TAG_ROLES[element.localName] ?? '';
  }
}

/** Empty for an element that only groups others. @param {Element} element @returns {string} */
function roleOf(element) {
  const explicit = element
    .getAttribute('role')
    ?.toLowerCase()
    .split(/\s+/)
    .find(role => KNOWN_ROLES.has(role));
  if (explicit === 'none' || explicit === 'presentation') {
    // What a person can reach or has named cannot be mere decoration.
    const isReachable = element.matches(
      ':is(button, input, select, textarea):enabled, a[href], [tabindex], [aria-label], [aria-labelledby]',
    );
    return isReachable ? implicitRole(element) : explicit;
  }
  if (explicit) return explicit === 'image' ? 'img' : explicit;
  const owner = element.matches('li')
    ? element.parentElement
    : element.matches('tbody, thead, tfoot, tr, td, th') && element.closest('table');
  return owner && owner.matches('[role=none], [role=presentation]')
    ? 'presentation'
    : implicitRole(element);
}

/** The roles that only Chromium's own tree gives. A locator falls back on them where ARIA finds nothing. @param {Element} element */
function chromiumRoleOf(element) {
  if (element.localName === 'summary') return 'button';
  if (element.localName === 'iframe' || element.localName === 'form') return element.localName;
  if (element.matches('[contenteditable]:read-write')) return 'textbox';
  if (element.matches('[aria-label]') && !roleOf(element)) return 'generic';
  return '';
}

/** Whether assistive technology is kept from the element. @param {Element} element */
function isHiddenFromAria(element) {
  return (
    !isRendered(element) ||
    selfAndAncestors(element).some(other => other.getAttribute('aria-hidden') === 'true')
  );
}

/** Whether a modal dialog or `inert` keeps a person from the element. @param {Element} element */
function isInert(element) {
  const line = selfAndAncestors(element);
  return (
    line.some(other => other.hasAttribute('inert')) ||
    (Boolean(document.querySelector(':modal')) && !line.some(other => other.matches(':modal')))
  );
}
