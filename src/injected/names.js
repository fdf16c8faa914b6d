// Accessible names, after the W3C's "Accessible Name and Description Computation".

const NAMED_BY_CONTENT = [
  'button',
  'cell',
  'checkbox',
  'columnheader',
  'gridcell',
  'heading',
  'link',
  'menuitem',
  'menuitemcheckbox',
  'menuitemradio',
  'option',
  'radio',
  'row',
  'rowheader',
  'switch',
  'tab',
  'tooltip',
  'treeitem',
];
const NEVER_NAMED = [
  'caption',
  'code',
  'definition',
  'deletion',
  'emphasis',
  'insertion',
  'mark',
  'paragraph',
  'presentation',
  'strong',
  'subscript',
  'superscript',
  'term',
  'time',
];
/** Inside another element's name, these give their own name and not their content. */
const CONTAINER_ROLES = [
  'alert',
  'alertdialog',
  'application',
  'article',
  'banner',
  'blockquote',
  'complementary',
  'dialog',
  'document',
  'feed',
  'figure',
  'form',
  'grid',
  'group',
  'img',
  'log',
  'main',
  'marquee',
  'menu',
  'menubar',
  'navigation',
  'note',
  'radiogroup',
  'search',
  'separator',
  'status',
  'table',
  'tablist',
  'tabpanel',
  'timer',
  'toolbar',
  'tree',
  'treegrid',
];
/** The child that names each of these. @type {Record<string, string>} */
const CAPTION_TAGS = { fieldset: 'legend', figure: 'figcaption', table: 'caption', svg: 'title' };

/** @typedef {{ visited: Set<Element>, nested?: boolean, referenced?: boolean, labelled?: boolean, showsHidden?: boolean }} NameWalk */

/** @param {string} text */
function collapseSpace(text) {
  return text
    .replace(/[\u200b\u00ad]/g, '')
    .replace(/\s+/g, ' ')
    .trim()
    .toWellFormed();
}

/** @param {Element} element */
function accessibleName(element) {
  return NEVER_NAMED.includes(roleOf(element))
    ? ''
    : collapseSpace(textAlternative(element, { visited: new Set() }));
}

/** @param {Element} element @returns {Element[]} */
function referencedLabels(element) {
  const root = /** @type {Document} */ (element.getRootNode());
  return (element.getAttribute('aria-labelledby') ?? '')
    .split(/\s+/)
    .flatMap(id => (id && root.getElementById(id)) || []);
}

/** The text of elements that name another. A label counts even when it is hidden. @param {Element[]} labels @param {NameWalk} walk */
function textOfLabels(labels, walk) {
  return labels
    .map(label =>
      textAlternative(label, {
        ...walk,
        nested: true,
        labelled: true,
        showsHidden: isHiddenFromAria(label),
      }),
    )
    .join(' ');
}

/** What a field contributes to a name that it stands inside. @param {any} field @param {string} role */
function embeddedValue(field, role) {
  if (field instanceof HTMLSelectElement)
    return [...field.selectedOptions].map(option => option.label).join(' ');
  if (role === 'textbox' || role === 'combobox') return field.value ?? field.textContent;
  if (['slider', 'spinbutton', 'progressbar', 'meter'].includes(role)) {
    return (
      field.getAttribute('aria-valuetext') ??
      field.getAttribute('aria-valuenow') ??
      field.getAttribute('value') ??
      ''
    );
  }
  return undefined;
}

/** The name that HTML itself gives: a label, a caption, `alt` or a button's value. @param {any} element @param {NameWalk} walk */
function nativeName(element, walk) {
  if (element.matches('input:is([type=button], [type=submit], [type=reset])')) {
    return (
      element.value ||
      { submit: 'Submit', reset: 'Reset' }[/** @type {string} */ (element.type)] ||
      ''
    );
  }
  if (element.labels?.length && !walk.referenced) return textOfLabels([...element.labels], walk);
  if (element.matches('img, area, input[type=image]')) return element.getAttribute('alt') ?? '';
  if (element.matches('input[type=file]')) return 'Choose File';
  if (element.matches('input, textarea')) return element.title || element.placeholder;
  if (element.matches('optgroup, option[label]')) return element.label;
  const caption = [...element.children].find(
    child => child.localName === CAPTION_TAGS[element.localName],
  );
  return caption ? textOfLabels([caption], walk) : '';
}

/** The text of `::before` or `::after`. @param {Element} element @param {string} pseudo */
function generatedText(element, pseudo) {
  const { content, display } = getComputedStyle(element, pseudo);
  if (!content.includes('"') || display === 'none') return '';
  // What follows a slash is the alternative text for what comes before it.
  const spoken =
    content
      .replace(/url\("(?:[^"\\]|\\.)*"\)/g, '')
      .split(/(?:^|["\s])\s*\/\s*(?=")/)
      .at(-1) ?? '';
  const text = [...spoken.matchAll(/"((?:[^"\\]|\\.)*)"/g)]
    .map(([, part]) => part.replace(/\\(.)/g, '$1'))
    .join('');
  return display === 'inline' ? text : ` ${text} `;
}

/** @param {Element} element @param {NameWalk} walk */
function textOfContent(element, walk) {
  const parts = drawnChildren(element).map(child => {
    if (!(child instanceof Element)) return child instanceof Text ? child.data : '';
    const text = textAlternative(child, { ...walk, nested: true });
    return getComputedStyle(child).display === 'inline' && child.localName !== 'br'
      ? text
      : ` ${text} `;
  });
  return generatedText(element, '::before') + parts.join('') + generatedText(element, '::after');
}

/** @param {Element} element @param {NameWalk} walk @returns {string} */
function textAlternative(element, walk) {
  if (walk.visited.has(element) || element.matches('script, style, noscript, template')) return '';
  if (walk.nested && !walk.showsHidden && isHiddenFromAria(element)) return '';
  const references = walk.referenced ? [] : referencedLabels(element);
  const referenced = textOfLabels(references, { ...walk, referenced: true });
  if (referenced.trim()) return referenced;
  walk.visited.add(element);
  const role = roleOf(element);
  const value = walk.nested ? embeddedValue(element, role) : undefined;
  if (value !== undefined) return value;
  const given = element.getAttribute('aria-label')?.trim() || nativeName(element, walk).trim();
  if (given) return given;
  const usesContent =
    NAMED_BY_CONTENT.includes(role) ||
    element.localName === 'summary' ||
    walk.labelled ||
    (walk.nested && !CONTAINER_ROLES.includes(role));
  const content = usesContent ? textOfContent(element, walk) : '';
  return (walk.nested ? content : content.trim()) || (element.getAttribute('title') ?? '');
}
