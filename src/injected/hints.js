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
