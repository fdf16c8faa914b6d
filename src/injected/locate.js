// Finds the elements that a locator means.

const MOST_LISTED = 20;
/** The elements that the harness may come back to. A handle is a position here. @type {WeakRef<Element>[]} */
const handles = [];

/** Matches in open shadow roots count too. @param {Document | ShadowRoot | Element} root @param {string} css @returns {Element[]} */
function queryDeep(root, css) {
  const hosts = [root, ...root.querySelectorAll('*')].flatMap(
    element => /** @type {Element} */ (element).shadowRoot ?? [],
  );
  return [...root.querySelectorAll(css), ...hosts.flatMap(shadow => queryDeep(shadow, css))];
}

/**
 * The matches that are drawn inside `root`, so also those that its slots show.
 * @param {Document | Element} root @param {string} css @returns {Element[]}
 */
function queryDrawn(root, css) {
  if (root instanceof Document) return queryDeep(root, css);
  const slotted = [root, ...root.querySelectorAll('slot')].flatMap(slot =>
    slot instanceof HTMLSlotElement ? slot.assignedElements({ flatten: true }) : [],
  );
  const inSlots = slotted.flatMap(element => [
    ...(element.matches(css) ? [element] : []),
    ...queryDrawn(element, css),
  ]);
  return [...queryDeep(root, css), ...inSlots];
}

/** An accent may be one character or two, and nobody can see which. @param {string} text */
function tidyText(text) {
  return collapseSpace(text.normalize('NFC'));
}

/** @param {string} text @param {string} part */
function holdsText(text, part) {
  return tidyText(text).toLowerCase().includes(tidyText(part).toLowerCase());
}

/**
 * A whole match wins over one that only holds the text. With `exact`, letter case counts too.
 * @param {Element[]} elements
 * @param {(element: Element) => string} textOf
 * @param {string} wanted
 * @param {boolean} [exact]
 */
function withText(elements, textOf, wanted, exact) {
  const texts = elements.map(element => ({ element, text: tidyText(textOf(element)) }));
  const whole = texts.filter(({ text }) =>
    exact ? text === tidyText(wanted) : text.toLowerCase() === tidyText(wanted).toLowerCase(),
  );
  const found = whole.length || exact ? whole : texts.filter(({ text }) => holdsText(text, wanted));
  return found.map(({ element }) => element);
}

/** @param {Element[]} all @param {Query} query */
function byRole(all, { role, name, exact }) {
  if (role === 'text') return byText(all, name ?? '', exact);
  for (const roleOfElement of [roleOf, chromiumRoleOf]) {
    const hasRole = (/** @type {Element} */ element) =>
      role ? roleOfElement(element) === role : roleOfElement(element);
    const shown = all.filter(element => hasRole(element) && !isHiddenFromAria(element));
    const found = name === undefined ? shown : withText(shown, accessibleName, name, exact);
    if (found.length) return found;
  }
  return [];
}

/** A label names a field before it names a button. @param {Element[]} all @param {string} label @param {boolean} [exact] */
function byLabel(all, label, exact) {
  const isField = (/** @type {Element} */ element) =>
    FIELD_ROLES.includes(roleOf(element) || chromiumRoleOf(element)) ||
    element.matches('input[type=file]');
  // Sites hide a file field behind its label, and it takes files all the same.
  const controls = all.filter(
    element =>
      (isField(element) || roleOf(element) === 'button') &&
      (element.matches('input[type=file]') || !isHiddenFromAria(element)),
  );
  const found = withText(controls, accessibleName, label, exact);
  return found.some(isField) ? found.filter(isField) : found;
}

/** @param {Element} element */
function shownText(element) {
  return element.matches('input:is([type=button], [type=submit])')
    ? /** @type {HTMLInputElement} */ (element).value
    : drawnText(element);
}

/** The innermost elements that show the text. @param {Element[]} all @param {string} text @param {boolean} [exact] */
function byText(all, text, exact) {
  const found = withText(
    all.filter(element => !element.closest('head')),
    shownText,
    text,
    exact,
  );
  const outer = new Set(found.flatMap(element => selfAndAncestors(element).slice(1)));
  return found.filter(element => !outer.has(element));
}

/** @param {(Document | Element)[]} roots @param {Query} query */
function candidates(roots, query) {
  const matching = (/** @type {string} */ css) => [
    ...new Set(roots.flatMap(root => queryDrawn(root, css))),
  ];
  if (query.css !== undefined) return matching(query.css);
  if (query.testId !== undefined) return matching(`[data-testid="${CSS.escape(query.testId)}"]`);
  if (query.placeholder !== undefined) {
    return withText(
      matching('[placeholder]').filter(isRendered),
      field => field.getAttribute('placeholder') ?? '',
      query.placeholder,
      query.exact,
    );
  }
  if (query.byText !== undefined) return byText(matching('*'), query.byText, query.exact);
  if (query.label !== undefined) return byLabel(matching('*'), query.label, query.exact);
  return byRole(matching('*'), query);
}

/** @param {Query} query @returns {Element[]} */
function findAll(query) {
  const { within, hasText, nth } = query;
  let found = candidates(within ? findAll(within) : [document], query);
  if (hasText !== undefined)
    found = found.filter(element => holdsText(drawnText(element), hasText));
  return nth === undefined ? found : found.slice(nth).slice(0, 1);
}

/** Such as `button "Save"`. @param {Element} element */
function labelOf(element) {
  const role = roleOf(element) || chromiumRoleOf(element);
  const name = role && accessibleName(element);
  return name ? `${role} ${JSON.stringify(name)}` : role || describe(element);
}

/** @param {Query} query */
function locate(query) {
  const found = findAll(query);
  const labelOfMatch = query.css === undefined ? labelOf : describe;
  return {
    // Where `within` finds nothing, the locator can match nothing, whatever the page does inside.
    scopeIsMissing: !found.length && query.within !== undefined && !findAll(query.within).length,
    elements: found.map(element => handleOf(element, labelOfMatch)),
  };
}

/** What the harness needs to come back to an element. @param {Element} element @param {(element: Element) => string} label */
function handleOf(element, label) {
  return {
    handle: handles.push(new WeakRef(element)) - 1,
    label: label(element),
    inert: isInert(element),
  };
}

/** Every element that has a role, for telling the author what is there in place of what they asked for. */
function listElements() {
  return queryDeep(document, '*')
    .map(element => ({ element, role: roleOf(element) || chromiumRoleOf(element) }))
    .filter(({ element, role }) => role && !isHiddenFromAria(element))
    .slice(0, 5000)
    .map(({ element, role }) => ({
      role,
      name: accessibleName(element),
      value: collapseSpace(drawnText(element)).slice(0, 500),
      depth: 0,
      states: [],
    }));
}

/** For each match of an ambiguous locator, the keys to add that leave only it. @param {Query} query */
function suggestLocators(query) {
  /** @param {Element} element @returns {Query[]} */
  const narrowings = element => {
    const containers = selfAndAncestors(element)
      .slice(1)
      .filter(other => roleOf(other) && other.localName !== 'html');
    const firstLine = (/** @type {Element} */ other) =>
      drawnText(other)
        .split(/[\n\t]/)
        .map(collapseSpace)
        .find(Boolean);
    const scopes = containers.flatMap(other => [
      { role: roleOf(other), hasText: firstLine(other) },
      { role: roleOf(other), name: accessibleName(other) || undefined },
    ]);
    const wholeName =
      query.role !== undefined && accessibleName(element)
        ? [{ name: accessibleName(element) }]
        : [];
    return [
      ...wholeName,
      ...(query.within ? [] : scopes.map(within => ({ within }))),
      { hasText: firstLine(element) },
    ];
  };
  return findAll(query)
    .slice(0, MOST_LISTED)
    .map((element, nth) => {
      const leavesOnlyIt = (/** @type {Query} */ more) => {
        const found = findAll({ ...query, ...more });
        return found.length === 1 && found[0] === element;
      };
      return narrowings(element).find(leavesOnlyIt) ?? { nth };
    });
}
