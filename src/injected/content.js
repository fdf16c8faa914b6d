// Describes what a page shows, so that two moments can be compared. src/model/page_state.rs does the comparing.

const MOST_ITEMS = 4000;
/** Styles that a person sees, each with the value that is not worth telling. @type {Record<string, string>} */
const SEEN_STYLES = {
  'background-color': 'rgba(0, 0, 0, 0)',
  'background-image': 'none',
  opacity: '1',
  transform: 'none',
  filter: 'none',
  'text-decoration-line': 'none',
  'box-shadow': 'none',
  scale: 'none',
  rotate: 'none',
};
/** These pass to children, so they are told only where they begin. */
const INHERITED_STYLES = [
  'color',
  'font-size',
  'font-weight',
  'font-style',
  'font-family',
  'text-align',
  'fill',
  'stroke',
  'color-scheme',
];
/** Layout depends on the machine's fonts, so sizes and places are told only as a script set them. */
const INLINE_STYLES = [
  'width',
  'height',
  'left',
  'top',
  'right',
  'bottom',
  'border',
  'border-color',
  'border-radius',
  'order',
];
const SEEN_ATTRIBUTES = [
  'aria-expanded',
  'aria-pressed',
  'aria-selected',
  'aria-current',
  'aria-invalid',
  'aria-valuenow',
  'open',
  'href',
  'src',
  'lang',
  'x',
  'y',
  'cx',
  'cy',
  'r',
  'd',
];
/** Fields that a `fill` or a `select` has set. @type {WeakSet<Element>} */
const typedFields = new WeakSet();

/** @param {string} text */
function digest(text) {
  let hash = 0;
  for (let index = 0; index < text.length; index++)
    hash = (Math.imul(hash, 31) + text.charCodeAt(index)) | 0;
  return (hash >>> 0).toString(16);
}

/** @param {HTMLCanvasElement} canvas */
function canvasDigest(canvas) {
  try {
    return digest(canvas.toDataURL());
  } catch {
    // A canvas that holds another origin's picture cannot be read.
    return '';
  }
}

/** @param {any} element @returns {Record<string, string>} */
function stateProperties(element) {
  /** @type {Record<string, string>} */
  const properties = {};
  if (isChecked(element) !== null) properties.checked = String(isChecked(element));
  else if (element.matches('input[type=password]'))
    properties.value = element.value && '(a password)';
  else if (element.matches('select[multiple]'))
    properties.value = [...element.selectedOptions].map(option => option.value).join(', ');
  else if (element.matches('input, select, textarea, progress, meter'))
    properties.value = element.value === '' ? '' : JSON.stringify(element.value);
  if (element.matches(':disabled')) properties.disabled = 'true';
  if (element instanceof HTMLCanvasElement) properties.drawing = canvasDigest(element);
  if (element instanceof HTMLMediaElement) properties.playing = String(!element.paused);
  for (const name of SEEN_ATTRIBUTES.filter(name => element.hasAttribute(name))) {
    const value = element.getAttribute(name) || 'true';
    properties[name] =
      value.length > 200 ? `(checksum ${digest(value)})` : value.replace(/^blob:.*/, 'blob:');
  }
  return properties;
}

/** The styles that a person sees, where they are not the usual ones. @param {HTMLElement} element @returns {Record<string, string>} */
function computedStyles(element) {
  const style = getComputedStyle(element);
  const parent = drawnParent(element);
  const inherited = parent && getComputedStyle(parent);
  const names = [
    ...Object.keys(SEEN_STYLES).filter(name => style.getPropertyValue(name) !== SEEN_STYLES[name]),
    ...INHERITED_STYLES.filter(
      name => style.getPropertyValue(name) !== inherited?.getPropertyValue(name),
    ),
    ...(parseFloat(style.borderTopWidth) ? ['border-top-color'] : []),
  ];
  return Object.fromEntries(names.map(name => [name, style.getPropertyValue(name)]));
}

/** @param {HTMLElement} element @returns {Record<string, string>} */
function styleProperties(element) {
  const computed = Object.entries(computedStyles(element)).map(([name, value]) => [
    name,
    value.slice(0, 200),
  ]);
  const inline = INLINE_STYLES.map(name => [name, element.style?.getPropertyValue(name)]).filter(
    ([, value]) => value,
  );
  return Object.fromEntries([...computed, ...inline]);
}

/** The text that stands directly in an element. @param {Element} element */
function ownText(element) {
  if (element.matches('textarea')) return '';
  const parts = drawnChildren(element).map(child => (child instanceof Text ? child.data : ' '));
  return collapseSpace(parts.join(''));
}

/** Frameworks make up ids such as `:r3:`, which change with each build. @param {Element} element */
function steadyId(element) {
  return /^[a-z][a-z_-]*\d{0,2}$/i.test(element.id) ? element.id : '';
}

/** Its tag, with its id or else a plain class. @param {Element} element */
function selectorOf(element) {
  const id = steadyId(element);
  const className = [...element.classList].find(word => /^[a-z][a-z-]*$/.test(word));
  return element.localName + (id ? `#${id}` : className ? `.${className}` : '');
}

/** An animation that is still running on a quiet page is endless. */
function animatedElements() {
  const endless = document.getAnimations().filter(animation => animation.playState === 'running');
  return new Set(endless.map(animation => /** @type {KeyframeEffect} */ (animation.effect).target));
}

/** How a script has placed, sized or coloured an element. @param {Element} element @param {boolean} isAnimated */
function inlineStyle(element, isAnimated) {
  const { style } = /** @type {HTMLElement} */ (element);
  if (isAnimated || !style?.length) return '';
  return [...INLINE_STYLES, ...Object.keys(SEEN_STYLES), ...INHERITED_STYLES]
    .filter(name => ![SEEN_STYLES[name], ''].includes(style.getPropertyValue(name)))
    .map(name => `${name}: ${style.getPropertyValue(name).slice(0, 200)}`)
    .join('; ');
}

/** @param {Element} element @param {boolean} isAnimated An endless animation makes its style a matter of chance. */
function describeItem(element, isAnimated) {
  const role = roleOf(element);
  const text = ownText(element);
  // A name that comes from the content is the content again.
  const name =
    NAMED_BY_CONTENT.includes(role) && !element.matches('input, [aria-label]')
      ? ''
      : role && accessibleName(element);
  const id = steadyId(element);
  const tag = selectorOf(element);
  const hasRole =
    role && !['paragraph', 'presentation', 'document', 'strong', 'emphasis'].includes(role);
  const style = inlineStyle(element, isAnimated);
  const isDrawing = !element.children.length && Boolean(id || element.matches('canvas, svg *'));
  return {
    label: hasRole ? (name ? `${role} ${JSON.stringify(name)}` : role) : tag,
    locator:
      hasRole && (name || !id) ? { role, ...(name && { name }) } : { css: id ? `#${id}` : tag },
    text,
    properties: {
      ...stateProperties(element),
      ...(!isAnimated && styleProperties(/** @type {HTMLElement} */ (element))),
    },
    style,
    animated: isAnimated,
    plain:
      !text &&
      !style &&
      !name &&
      !isDrawing &&
      !FIELD_ROLES.includes(role) &&
      !['dialog', 'img'].includes(role),
    typed: typedFields.has(element),
  };
}

function describeContent() {
  const animated = animatedElements();
  /** @type {object[]} */
  const items = [{ label: 'title', text: collapseSpace(document.title) }];
  /** @param {Element} element */
  function visit(element) {
    if (
      items.length >= MOST_ITEMS ||
      getComputedStyle(element).display === 'none' ||
      isCollapsed(element)
    )
      return;
    if (isRendered(element)) items.push(describeItem(element, animated.has(element)));
    for (const child of drawnChildren(element)) if (child instanceof Element) visit(child);
  }
  if (document.documentElement) visit(document.documentElement);
  return items;
}

/** All the text that a screenshot could show, also behind a modal dialog. */
function readScreen() {
  const fields = /** @type {HTMLInputElement[]} */ (
    queryDeep(document, 'input:not([type=password]), textarea')
  );
  return [
    drawnText(document.documentElement),
    ...fields.filter(isRendered).map(field => field.value),
  ]
    .join('\n')
    .toWellFormed();
}
