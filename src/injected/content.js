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

/** @param {HTMLElement} element @returns {Record<string, string>} */
function styleProperties(element) {
  const style = getComputedStyle(element);
  const parent = drawnParent(element);
  const inherited = parent && getComputedStyle(parent);
  const entries = [
    ...Object.keys(SEEN_STYLES).filter(name => style.getPropertyValue(name) !== SEEN_STYLES[name]),
    ...INHERITED_STYLES.filter(
      name => style.getPropertyValue(name) !== inherited?.getPropertyValue(name),
    ),
    ...(parseFloat(style.borderTopWidth) ? ['border-top-color'] : []),
  ].map(name => [name, style.getPropertyValue(name).slice(0, 200)]);
  const inline = INLINE_STYLES.map(name => [name, element.style?.getPropertyValue(name)]).filter(
    ([, value]) => value,
  );
  return Object.fromEntries([...entries, ...inline]);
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
  const text = element.matches('textarea')
    ? ''
    : collapseSpace(
        drawnChildren(element)
          .map(child => (child instanceof Text ? child.data : ' '))
          .join(''),
      );
  // A name that comes from the content is the content again.
  const name =
    NAMED_BY_CONTENT.includes(role) && !element.matches('input, [aria-label]')
      ? ''
      : role && accessibleName(element);
  // Frameworks make up ids such as `:r3:`, which change with each build.
  const id = /^[a-z][a-z_-]*\d{0,2}$/i.test(element.id) ? element.id : '';
  const className = [...element.classList].find(word => /^[a-z][a-z-]*$/.test(word));
  const tag = element.localName + (id ? `#${id}` : className ? `.${className}` : '');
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
  const endless = document.getAnimations().filter(animation => animation.playState === 'running');
  const animated = new Set(
    endless.map(animation => /** @type {KeyframeEffect} */ (animation.effect).target),
  );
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

/** Each link with the name that a person knows it by. A hidden one has only its text. */
function describeLinks() {
  const links = /** @type {HTMLAnchorElement[]} */ (
    queryDeep(document, ':is(a, area)[href]:not([download])')
  );
  return links
    .filter(link => typeof link.href === 'string')
    .map(link => ({
      url: link.href,
      name: accessibleName(link) || collapseSpace(link.textContent ?? ''),
      clickable: isVisible(link) && link.target !== '_blank',
    }));
}

/** What `explore` learns from a page: its fields with their limits, its links, its submit buttons, and values that may be ids. */
function describeHints() {
  const fields = /** @type {HTMLInputElement[]} */ (
    queryDeep(document, 'input:not([type=hidden], [type=password]), select, textarea')
  );
  const marked = queryDeep(document, 'body *').filter(
    element => element instanceof HTMLElement && Object.keys(element.dataset).length,
  );
  const limit = (/** @type {string} */ text) =>
    text && Number.isFinite(Number(text)) ? Number(text) : null;
  return {
    fields: fields.map(field => ({
      names: [field.name, field.id, accessibleName(field)].filter(Boolean),
      values: [
        ...(field instanceof HTMLSelectElement ? field.options : (field.list?.options ?? [field])),
      ]
        .map(option => option.value)
        .filter(Boolean)
        .slice(0, MOST_LISTED),
      min: limit(field.min),
      max: limit(field.max),
      maxLength: field.maxLength > 0 ? field.maxLength : null,
    })),
    links: describeLinks().filter(link => link.clickable),
    data: marked
      .slice(0, 200)
      .flatMap(element => Object.entries(/** @type {HTMLElement} */ (element).dataset)),
    words: queryDeep(document, 'li, td, h2, h3, h4, option')
      .filter(isRendered)
      .slice(0, 200)
      .map(element => collapseSpace(drawnText(element).trim().split('\n')[0]))
      .filter(text => text && text.length <= 40),
    submitters: Object.fromEntries(
      queryDeep(document, 'form[toolname]').map(form => {
        const button = form.querySelector(
          'button:not([type=button], [type=reset]), input[type=submit]',
        );
        return [
          Element.prototype.getAttribute.call(form, 'toolname'),
          button ? accessibleName(button) : '',
        ];
      }),
    ),
  };
}

/** The errors that a server wrote into a form that it shows again. @param {string} tool */
function formErrors(tool) {
  const form = queryDeep(document, `form[toolname="${CSS.escape(tool)}"]`)[0];
  if (!form) return [];
  const marks =
    '[role=alert], .error, .errors, .errorlist, .field-error, .form-error, .error-message, .invalid-feedback, .alert-danger, .alert-error';
  const readsAsError = (/** @type {Element} */ mark) =>
    /error|danger|invalid/i.test(mark.className) ||
    /\b(error|erro|invalid|inválid|required|obrigatóri|must|failed|cannot|wrong|incorrect|taken|already|too (short|long))/i.test(
      drawnText(mark),
    );
  const messages = queryDeep(document, marks)
    .filter(mark => isVisible(mark) && readsAsError(mark))
    .map(mark => collapseSpace(drawnText(mark)));
  const invalid = queryDeep(form, '[aria-invalid=true], .is-invalid').map(
    field => `${labelOf(field)} is marked invalid`,
  );
  return [...messages, ...invalid].filter(Boolean).slice(0, 3);
}
