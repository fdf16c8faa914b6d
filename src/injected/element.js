// Reads elements and readies them for input. Each function answers `{ value }`, or `{ obstacle }` for "not yet".

/** @param {Element} element */
function describe(element) {
  const id = element.getAttribute('id');
  const text = element.textContent?.replace(/\s+/g, ' ').trim().toWellFormed();
  return `<${element.localName}${id ? ` id="${id}"` : ''}>${text && text.length <= 60 ? ` ${text}` : ''}`;
}

/**
 * @param {(element: any, argument: any) => unknown} operation
 * @param {Element | number} target An element, or its handle.
 * @param {unknown} argument
 */
function onElement(operation, target, argument) {
  const element = typeof target === 'number' ? handles[target]?.deref() : target;
  return element?.isConnected ? operation(element, argument) : { obstacle: 'left the page' };
}

/** @param {Element} element @returns {boolean} */
function isRendered(element) {
  const isDrawnByParent =
    element.matches('option, optgroup') || getComputedStyle(element).display === 'contents';
  const parent = isDrawnByParent && drawnParent(element);
  return parent ? isRendered(parent) : element.checkVisibility({ visibilityProperty: true });
}

/** As in Playwright: it is rendered, and its box is not empty. @param {Element} element @returns {boolean} */
function isVisible(element) {
  if (getComputedStyle(element).display === 'contents') {
    return drawnChildren(element).some(child =>
      child instanceof Element ? isVisible(child) : Boolean(child.textContent?.trim()),
    );
  }
  const { width, height } = element.getBoundingClientRect();
  return isRendered(element) && width > 0 && height > 0;
}

/** Whether it has no room and cuts off what it holds, as a closed panel does. @param {Element} element */
function isCollapsed(element) {
  const { overflowX, overflowY, display } = getComputedStyle(element);
  if (
    (overflowX === 'visible' && overflowY === 'visible') ||
    /^(inline|contents)$/.test(display) ||
    element.matches('html, body, option')
  )
    return false;
  const { width, height } = element.getBoundingClientRect();
  return width === 0 || height === 0;
}

/** Whether a person could see it or anything inside it. @param {Element} element @returns {boolean} */
function showsSomething(element) {
  const select = element.matches('option') && element.closest('select');
  if (select) return isVisible(select);
  return (
    isVisible(element) ||
    (isRendered(element) && !isCollapsed(element) && [...element.children].some(showsSomething))
  );
}

/** Whether a collapsed ancestor cuts it off. What is placed outside the flow escapes that. @param {Element} element */
function isCutOff(element) {
  for (const other of selfAndAncestors(element)) {
    if (isCollapsed(other)) return true;
    if (/fixed|absolute/.test(getComputedStyle(other).position)) return false;
  }
  return false;
}

/** Whether it is the kind of message that comes and goes by itself. @param {Element} element */
function isNotice(element) {
  const looksLikeOne = (/** @type {Element} */ other) =>
    /toast|snack|notif|flash/i.test(`${other.id} ${other.getAttribute('class')}`);
  return selfAndAncestors(element).some(
    other =>
      other.matches('[role=status], [role=alert], [aria-live], output') || looksLikeOne(other),
  );
}

/** @param {Element} element */
function isEnabled(element) {
  return !element.matches(':disabled') && !element.closest('[aria-disabled="true"]');
}

/** @param {Element} element */
function isChecked(element) {
  if (element instanceof HTMLInputElement && ['checkbox', 'radio'].includes(element.type))
    return element.checked;
  return element.hasAttribute('aria-checked')
    ? element.getAttribute('aria-checked') === 'true'
    : null;
}

/** The text as drawn, through shadow roots and slots. @param {Node} node @returns {string} */
function drawnText(node) {
  if (!(node instanceof Element)) return node instanceof Text ? node.data : '';
  if (!isRendered(node)) return '';
  const isComposed = (/** @type {Element} */ element) =>
    element.shadowRoot || element instanceof HTMLSlotElement;
  if (node instanceof HTMLElement && ![node, ...node.querySelectorAll('*')].some(isComposed))
    return node.innerText;
  const children =
    node instanceof HTMLSlotElement
      ? node.assignedNodes({ flatten: true })
      : (node.shadowRoot ?? node).childNodes;
  const gap = (/** @type {Node} */ child) =>
    child instanceof Element && !/^(inline|contents)/.test(getComputedStyle(child).display)
      ? ' '
      : '';
  return [...children].map(child => gap(child) + drawnText(child) + gap(child)).join('');
}

/** @param {any} element @param {string[]} properties */
function inspect(element, properties) {
  const style = getComputedStyle(element);
  const rendered = isRendered(element) && !isCutOff(element);
  return {
    value: {
      visible: isVisible(element),
      shown: showsSomething(element),
      notice: isNotice(element),
      enabled: isEnabled(element),
      rendered: rendered || Boolean(element.closest('head')),
      text: (rendered ? drawnText(element) : (element.textContent ?? '')).toWellFormed(),
      value:
        'value' in element
          ? String(element.value)
          : (element.getAttribute('aria-valuenow') ??
            (element.isContentEditable ? element.innerText.trim() : null)),
      checked: isChecked(element),
      attributes: Object.fromEntries(
        [...element.attributes].map(({ name, value }) => [name, value]),
      ),
      style: Object.fromEntries(
        properties.map(name => [
          name,
          style.getPropertyValue(name) || String(Reflect.get(style, name) ?? ''),
        ]),
      ),
    },
  };
}

/** @param {Point} point */
function elementAt({ x, y }) {
  let hit = document.elementFromPoint(x, y);
  for (let inner; (inner = hit?.shadowRoot?.elementFromPoint(x, y)) && inner !== hit;) hit = inner;
  return hit;
}

/** Whether a click on `hit` reaches `element`. @param {Element | null} hit @param {HTMLInputElement} element */
function reaches(hit, element) {
  const targets = [element, ...(element.labels ?? [])];
  /** @type {any} */
  let node = hit;
  while (node && !targets.includes(node)) node = node.assignedSlot ?? node.parentNode ?? node.host;
  // Text that is slotted into a control is hit as the control's host.
  return (
    Boolean(node) ||
    (Boolean(element.querySelector('slot')) && hit?.shadowRoot === element.getRootNode())
  );
}

/**
 * Finds where a person would click the element.
 * @param {HTMLInputElement} element
 * @param {{ mayScroll: boolean, mayBeDisabled: boolean }} options
 */
function aim(element, { mayScroll, mayBeDisabled }) {
  if (!mayBeDisabled && !isEnabled(element)) return { obstacle: 'is disabled' };
  // A styled checkbox is clicked on its label.
  const surfaces = [element, ...(isChecked(element) === null ? [] : (element.labels ?? []))].filter(
    showsSomething,
  );
  let obstacle = 'is not visible';
  for (const surface of surfaces) {
    for (const scroll of mayScroll ? [false, true] : [false]) {
      if (scroll || (mayScroll && window !== top))
        surface.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
      const box =
        [...surface.getClientRects()].find(({ width, height }) => width && height) ??
        surface.getBoundingClientRect();
      const point = {
        x: (Math.max(box.left, 0) + Math.min(box.right, innerWidth)) / 2,
        y: (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2,
      };
      const hit = elementAt(point);
      if (reaches(hit, element)) return { value: point };
      obstacle = hit ? `is covered by ${describe(hit)}` : 'is outside the viewport';
    }
  }
  return { obstacle };
}

/** Carries a point in a child frame into this document. @param {HTMLIFrameElement} frame @param {Point} inner */
function aimThrough(frame, inner) {
  const box = frame.getBoundingClientRect();
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  const scale = box.width / frame.offsetWidth;
  const x = box.left + (frame.clientLeft + parseFloat(paddingLeft) + inner.x) * scale;
  const y = box.top + (frame.clientTop + parseFloat(paddingTop) + inner.y) * scale;
  const hit = elementAt({ x, y });
  return hit === frame
    ? { value: { x, y } }
    : { obstacle: hit ? `is covered by ${describe(hit)}` : 'is outside the viewport' };
}

/** Proves that the pointer arrived, and that the element has not moved. @param {HTMLInputElement} element @param {Point} point */
function confirmHover(element, point) {
  const { value: now, obstacle } = aim(element, { mayScroll: false, mayBeDisabled: true });
  const isStill = now && Math.hypot(now.x - point.x, now.y - point.y) < 4;
  // `:is` lifts the quirks-mode rule that limits a bare `:hover` to links.
  return isStill && elementAt(point)?.matches(':is(:hover):not(:not(:hover))')
    ? { value: true }
    : { obstacle: obstacle ?? 'keeps moving' };
}

/** Says whether a field is typed into, set through a picker, or moved with the arrow keys. @param {HTMLInputElement} element */
function fillMethod(element) {
  const pickers = ['date', 'time', 'datetime-local', 'month', 'week', 'color', 'range'];
  if (element.readOnly) return { obstacle: 'is read-only' };
  if (pickers.includes(element.type)) return { value: 'pick' };
  if (element.matches('[role=slider]')) return { value: 'slide' };
  return element.matches(':read-write, :disabled')
    ? { value: 'type' }
    : { obstacle: 'is not a text field' };
}

/** @param {HTMLInputElement} element @param {boolean} selectText */
function takeFocus(element, selectText) {
  if (!isEnabled(element)) return { obstacle: 'is disabled' };
  element.focus();
  if (selectText) typedFields.add(element);
  if (selectText && element.select) element.select();
  else if (selectText) getSelection()?.selectAllChildren(element);
  const { activeElement } = /** @type {Document} */ (element.getRootNode());
  return activeElement && (element.contains(activeElement) || element.isContentEditable)
    ? { value: true }
    : { obstacle: 'cannot take the focus' };
}

/** Does what the browser's picker does, which is drawn outside the page. @param {HTMLInputElement} element @param {string} value */
function pick(element, value) {
  const before = element.value;
  element.focus();
  element.value = value;
  // A slider moves to its nearest notch without a word.
  if (
    (value && !element.value) ||
    (element.type === 'range' && Number(element.value) !== Number(value))
  ) {
    element.value = before;
    return { obstacle: `does not accept "${value}" as a ${element.type}` };
  }
  typedFields.add(element);
  element.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  element.dispatchEvent(new Event('change', { bubbles: true }));
  return { value: true };
}

/** Says whether a choice is made in a `<select>`, or by clicking an option that a script draws. @param {Element} element */
function selectMethod(element) {
  if (element instanceof HTMLSelectElement) return { value: 'pick' };
  if (roleOf(element) === 'listbox') return { value: 'click' };
  if (roleOf(element) !== 'combobox' && !element.matches('[aria-haspopup=listbox]'))
    return { obstacle: 'is not a <select>, a combobox or a listbox' };
  if (element.matches(':read-write')) return { value: 'type' };
  return { value: element.ariaExpanded === 'true' ? 'click' : 'open' };
}

/** @param {{ value: string | null, label: string }[]} options @param {string} wanted */
function optionPosition(options, wanted) {
  const byValue = options.findIndex(option => option.value === wanted);
  const position =
    byValue < 0
      ? options.findIndex(option => option.label.trim().toLowerCase() === wanted.toLowerCase())
      : byValue;
  const labels = options.map(option => `"${option.label}"`).join(', ');
  return { position, obstacle: `has no option "${wanted}"${labels && `, only ${labels}`}` };
}

/** The value of the option with that value or label. @param {HTMLSelectElement} select @param {string} wanted */
function optionValue(select, wanted) {
  const options = [...select.options].filter(isEnabled);
  const { position, obstacle } = optionPosition(options, wanted);
  return position < 0 ? { obstacle } : { value: options[position].value };
}

/** The shown option of a listbox, or of the list that a combobox has opened. @param {Element} element @param {string} wanted */
function findOption(element, wanted) {
  const named = [...(element.ariaControlsElements ?? [])];
  const lists = roleOf(element) === 'listbox' ? [element] : named.length ? named : [document];
  const options = lists
    .flatMap(list => queryDrawn(list, '[role=option]'))
    .filter(option => isVisible(option) && isEnabled(option));
  const described = options.map(option => ({
    value: option.getAttribute('data-value') ?? option.getAttribute('value'),
    label: accessibleName(option),
  }));
  const { position, obstacle } = optionPosition(described, wanted);
  return position < 0 ? { obstacle } : { value: handleOf(options[position], labelOf) };
}

/** Scrolls the element into view, or what it holds to one end. @param {Element} element @param {'top' | 'bottom' | null} end */
function scrollElement(element, end) {
  if (!isRendered(element)) return { obstacle: 'is not visible' };
  const scroller = element.matches('html, body') ? (document.scrollingElement ?? element) : element;
  if (end)
    scroller.scrollTo({ top: end === 'top' ? 0 : scroller.scrollHeight, behavior: 'instant' });
  else element.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
  return { value: true };
}

/** The file field that the element is, or labels. @param {Element} element */
function fileField(element) {
  const field = element instanceof HTMLLabelElement ? element.control : element;
  return field instanceof HTMLInputElement && field.type === 'file' ? field : null;
}

/** Says whether files go straight into a field, or through the chooser that a click opens. @param {Element} element @param {number} count */
function uploadMethod(element, count) {
  const field = fileField(element);
  // Sites hide a file field behind its label, so only what closes the way to both counts.
  const isClosed = (/** @type {Element} */ other) =>
    other.matches('details:not([open])') ||
    (other.matches('dialog, [popover], [role$=dialog], [role=tabpanel]') && !isRendered(other));
  if (field && selfAndAncestors(element).some(isClosed))
    return { obstacle: 'is inside a dialog or a panel that is closed' };
  if (field && isInert(element)) return { obstacle: 'is behind a modal dialog' };
  if (field?.disabled) return { obstacle: 'is disabled' };
  if (field && count > 1 && !field.multiple) return { obstacle: 'takes only one file' };
  return { value: field ? 'field' : 'chooser' };
}

/** Uses up the gesture of an earlier click. A text field has no picker to show, and asking for one costs the gesture. */
function dropGesture() {
  try {
    if (navigator.userActivation.isActive) document.createElement('input').showPicker();
  } catch {
    // A frame of another origin may not ask, and loses its gesture with the top frame's.
  }
}

/** @param {Element} frame */
function framePosition(frame) {
  return { value: queryDeep(document, 'iframe, frame').indexOf(frame) };
}
