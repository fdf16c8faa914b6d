// What `explore` and a crawl learn from a page, and how its forms are submitted.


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
      isMarkedAsAction: link
        .getAttributeNames()
        .some(name => /(method|confirm)$|hx-(post|put|patch|delete)$/.test(name)),
    }));
}

/** So many of a page's elements are searched for data. */
const MOST_SEARCHED = 3000;
/** The text inside these names a part of the page, and is no data. */
const LABELS = 'nav, body > header, body > footer, thead, label, legend, select, script, style';

/** Whether it is one of several things of a kind, such as a card, or a button for a time. @param {Element} element */
function isRow(element) {
  if (element.matches('li, tr, [role=row], [role=listitem]')) return true;
  const isTwin = (/** @type {Element | null} */ other) =>
    other?.tagName === element.tagName && other.classList[0] === element.classList[0];
  const hasParts = element.childElementCount > 1 || element.matches('button, a');
  return (
    hasParts &&
    !element.matches('td') &&
    (isTwin(element.previousElementSibling) || isTwin(element.nextElementSibling))
  );
}

/** The texts and `data-*` attributes that stand in rows, each with the rows around it. */
function describeCells() {
  /** @type {Map<Element | null, number[]>} */
  const rowsAround = new Map();
  const cells = [];
  for (const element of queryDeep(document, 'body *').slice(0, MOST_SEARCHED)) {
    const outer = rowsAround.get(element.parentElement) ?? [];
    const rows = isRow(element) ? [...outer, rowsAround.size] : outer;
    rowsAround.set(element, rows);
    if (!rows.length || element.closest(LABELS) || !isRendered(element)) continue;
    const own = [...element.childNodes].filter(node => node instanceof Text);
    const text = collapseSpace(own.map(node => node.data).join(''));
    // A button that has only words says what it does.
    if (text && (!element.closest('button') || /\d/.test(text)))
      cells.push({ rows, name: columnHeading(element), text });
    const data = element instanceof HTMLElement ? Object.entries(element.dataset) : [];
    cells.push(...data.map(([name, text]) => ({ rows, name, text })));
  }
  return cells;
}

/** @param {Element} element */
function columnHeading(element) {
  const cell = element.closest('td');
  const heading = cell?.closest('table')?.rows[0]?.cells[cell.cellIndex];
  return heading?.matches('th') ? collapseSpace(heading.textContent ?? '') : '';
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
    cells: describeCells(),
    controls: describeControls(),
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

/** The controls of the form that is this tool, also those that stand outside it. @param {string} tool */
function formControls(tool) {
  const form = queryDeep(document, `form[toolname="${CSS.escape(tool)}"]`)[0];
  if (!form) return [];
  const root = /** @type {Document} */ (form.getRootNode());
  const isOwn = (/** @type {Element} */ control) =>
    (Reflect.get(control, 'form') ?? control.closest('form')) === form;
  return queryDeep(root, 'button, input, select, textarea, a, [role=button]').filter(isOwn);
}

/** A form's submit button or its label, else its last button of any make, else a field that takes Enter. @param {string} tool */
function findSubmitter(tool) {
  const controls = /** @type {HTMLInputElement[]} */ (formControls(tool));
  const isUsable = (/** @type {Element} */ control) =>
    showsSomething(control) && isEnabled(control);
  const submits = controls.filter(control => ['submit', 'image'].includes(control.type));
  // A button that skips validation goes back or saves a draft.
  const surfaces = submits
    .toSorted((left, right) => Number(left.formNoValidate) - Number(right.formNoValidate))
    .flatMap(control => [control, ...(control.labels ?? [])]);
  const isWaiting = submits.some(control => showsSomething(control) && !isEnabled(control));
  const others = controls.filter(control => !isWaiting && isUsable(control));
  const button =
    surfaces.find(isUsable) ??
    others.findLast(control => control.type !== 'reset' && roleOf(control) === 'button');
  const element = button ?? others.find(control => control.matches('input:read-write'));
  return element ? { element: handleOf(element, labelOf), is_field: !button } : null;
}

/** The fields that a person can see in the forms that are tools. */
function describeControls() {
  return queryDeep(document, 'form[toolname] [name]')
    .filter(showsSomething)
    .map(field => ({
      field: field.getAttribute('name'),
      form: field.closest('form[toolname]')?.attributes.getNamedItem('toolname')?.value,
    }));
}

/** Whether a person would see a field for a password. */
function asksForPassword() {
  return queryDeep(document, 'input[type=password]').some(showsSomething);
}
