// Reads what one element shows: its styles, its drawing and its text.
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
