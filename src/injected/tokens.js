// Origin trial tokens in <meta> tags. Where a tag stands, who added it and when all decide whether it counts.

function watchMetaTokens() {
  /** @type {WeakMap<Element, string>} */
  const authors = new WeakMap();
  /** The tags that were there when the first tool was registered. @type {Element[] | undefined} */
  let earlyTags;
  const tags = () => [...document.querySelectorAll('meta[http-equiv="origin-trial" i]')];

  /** @param {unknown} element */
  function noteAuthor(element) {
    if (!(element instanceof HTMLMetaElement)) return;
    const script = pageStack().find(({ url }) => url !== location.href.split('#')[0]);
    if (script) authors.set(element, new URL(script.url).origin);
  }
  beforeEachCall(HTMLMetaElement.prototype, 'content', noteAuthor, 'set');
  beforeEachCall(Element.prototype, 'setAttribute', noteAuthor);

  return {
    noteRegistration: () => void (earlyTags ??= tags()),
    describe: () =>
      tags().map(tag => ({
        content: tag.getAttribute('content') ?? '',
        inHead: Boolean(tag.closest('head')),
        addedBy: authors.get(tag) ?? null,
        afterUse: earlyTags !== undefined && !earlyTags.includes(tag),
      })),
  };
}
