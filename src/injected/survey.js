// Describes a settled document: its API, its tools and its forms.

/** @param {Document | ShadowRoot} root @returns {HTMLFormElement[]} */
function allForms(root) {
  const forms = [];
  for (const element of root.querySelectorAll('*')) {
    if (element instanceof HTMLFormElement) forms.push(element);
    else if (element.shadowRoot) forms.push(...allForms(element.shadowRoot));
  }
  return forms;
}

/** A field named like a member of its form hides that member. @param {HTMLFormElement} form @param {string} name */
function formAttribute(form, name) {
  return Element.prototype.getAttribute.call(form, name);
}

/** @param {Element} element */
function isShown(element) {
  return Element.prototype.checkVisibility.call(element, { visibilityProperty: true });
}

/** @param {HTMLInputElement} field */
function describeField(field) {
  const labels = [...(field.labels ?? [])];
  const label = labels.map(element => element.textContent?.trim()).join(' ');
  const group = field.closest('fieldset');
  const descriptions = ['toolparamdescription', 'aria-description', 'aria-label', 'title'];
  return {
    name: field.name,
    label,
    kind: field.type,
    autocomplete: field.getAttribute('autocomplete') ?? '',
    described: Boolean(
      label ||
      descriptions.some(name => field.getAttribute(name)) ||
      group?.getAttribute('toolparamdescription'),
    ),
    // A styled checkbox hides its input and shows its label.
    hidden: !isShown(field) && !labels.some(isShown),
  };
}

function describeToolForms() {
  const notFields = ['hidden', 'submit', 'button', 'reset', 'image', 'file'];
  return allForms(document).flatMap((form, index) => {
    const name = formAttribute(form, 'toolname');
    const description = formAttribute(form, 'tooldescription');
    if (name === null && description === null) return [];
    const controls = /** @type {HTMLInputElement[]} */ ([
      ...Reflect.get(HTMLFormElement.prototype, 'elements', form),
    ]);
    const fields = controls.filter(
      control =>
        control.matches(':is(input, select, textarea):enabled') &&
        !notFields.includes(control.type),
    );
    return {
      position: index + 1,
      name,
      description,
      autosubmit: formAttribute(form, 'toolautosubmit') !== null,
      hidden: ![form, ...controls].some(isShown),
      fields: fields.map(describeField),
    };
  });
}

/** What the page itself finds at `modelContext`. @param {NativeApi | undefined} native @returns {ModelContext | undefined} */
function pageContext(native) {
  const found = [document.modelContext, Reflect.get(navigator, 'modelContext')];
  return found.find(
    context => context && (context !== native?.context || context.getTools !== native?.getTools),
  );
}

/** @param {ListedTool} tool */
function isOwnTool(tool) {
  // Chromium 160 renames `window` to `source`.
  const owner = tool.source ?? tool.window;
  return !owner || owner === window;
}

/** The protocol drops or garbles a schema whose text is all Latin-1 and not ASCII. @param {ListedTool} tool */
function accentedSchema({ inputSchema }) {
  const json = typeof inputSchema === 'string' ? inputSchema : stringify(inputSchema ?? null);
  return /[\x80-\xff]/.test(json) ? json : null;
}

/** @param {any} context A page's own object, of any make. @returns {Promise<ListedTool[]>} */
async function pageTools(context) {
  try {
    return [...(await (context.getTools ?? context.listTools).call(context))].filter(isOwnTool);
  } catch {
    return [];
  }
}

/** @param {ListedTool} tool */
function describeTool({ name, title, description, inputSchema, outputSchema, annotations }) {
  return {
    name: String(name),
    title: title || null,
    description: String(description ?? ''),
    inputSchema: typeof inputSchema === 'string' ? JSON.parse(inputSchema) : inputSchema,
    outputSchema: typeof outputSchema === 'string' ? JSON.parse(outputSchema) : outputSchema,
    annotations: {
      readOnlyHint: Boolean(annotations?.readOnlyHint),
      consequentialHint: Boolean(annotations?.consequentialHint),
      untrustedContentHint: Boolean(annotations?.untrustedContentHint),
    },
  };
}

/**
 * @param {NativeApi | undefined} native
 * @param {boolean} restored Whether the page came back from the back/forward cache.
 * @param {() => Promise<{ waitedFor: string[] }>} finishWork
 */
async function survey(native, restored, finishWork) {
  const basics = {
    native: Boolean(native),
    secure: isSecureContext,
    originKeyed: originAgentCluster,
  };
  // No promise would ever resolve in a sandbox without scripts.
  if (matchMedia('(scripting: none)').matches) return basics;
  // Read first: a form registers in a later task, which the wait below lets run.
  const forms = describeToolForms();
  const work = await finishWork();
  const replacement = pageContext(native);
  const claimed = replacement ? await pageTools(replacement) : [];
  /** @type {ListedTool[]} */
  let listed = [];
  let refusal = null;
  try {
    if (native) listed = await apply(native.getTools, native.context, []);
  } catch (error) {
    refusal = errorText(error);
  }
  const nativeNames = new Set(listed.map(tool => tool.name));
  const formsHeldStill = stringify(forms) === stringify(describeToolForms());
  return {
    ...basics,
    ...work,
    waitedFor: formsHeldStill ? work.waitedFor : [...work.waitedFor, 'a form'],
    refusal,
    forms: formsHeldStill ? forms : [],
    replaced: Boolean(replacement),
    listed: listed.map(tool => ({
      name: tool.name,
      origin: tool.origin ?? origin,
      own: isOwnTool(tool),
      schema: accentedSchema(tool),
    })),
    polyfilled: claimed.filter(tool => !nativeNames.has(tool.name)).map(describeTool),
    restoredTools: restored ? listed.filter(isOwnTool).map(describeTool) : null,
  };
}

/**
 * Calls a tool as the page itself would, and reads its answer as the browser would.
 * @param {ModelContext | undefined} context
 * @param {string} name
 * @param {object} input
 */
async function callThrough(context, name, input) {
  const tool = (await pageTools(context)).find(listed => listed.name === name);
  if (!context || !tool) throw new NativeError(`the page no longer lists ${name}`);
  // Polyfills that keep schemas as JSON text follow the draft that took input as JSON text too.
  const takesText = typeof tool.inputSchema === 'string' || '__isWebMCPPolyfill' in context;
  const answer = await context.executeTool(tool, takesText ? stringify(input) : input);
  try {
    return typeof answer === 'string' ? JSON.parse(answer) : answer;
  } catch {
    return answer;
  }
}
