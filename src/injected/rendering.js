// The part of the settling rule that needs drawn frames: animations, scrolling and layout observers.

const LONGEST_AWAITED_ANIMATION = 3000;
/** An iframe that nobody can see is never drawn. The top document is, though late on a busy machine. */
const FRAME_PATIENCE = { top: 1000, iframe: 100 };
/** A smooth scroll stands still for some frames as it starts and ends. One that moves nothing has no `scrollend`. */
const STILL_FRAMES = { atRest: 2, whileScrolling: 10 };
const SCROLL_METHODS = ['scroll', 'scrollBy', 'scrollIntoView', 'scrollTo'];

/** @param {PendingWork} pending */
function watchRendering(pending) {
  const { requestAnimationFrame } = window;
  const { getAnimations } = Document.prototype;
  const finishAnimation = Animation.prototype.finish;
  /** The document does not list those inside shadow roots. @type {Set<Animation>} */
  const scripted = new Set();
  /** How often each element's animations were waited for since the last action. @type {WeakMap<object, number>} */
  let waits = new WeakMap();
  let followsLayout = false;
  let scrolls = 0;
  let isScrolling = false;

  intercept(Element.prototype, 'animate', (original, receiver, args) => {
    const animation = apply(original, receiver, args);
    if (receiver.getRootNode() !== document) scripted.add(animation);
    return animation;
  });
  for (const observer of [IntersectionObserver, ResizeObserver]) {
    beforeEachCall(observer.prototype, 'observe', () => (followsLayout = true));
  }
  // Asking for a scroll is not counted as one, or a chat that keeps itself at its end would never be quiet.
  const expectScrolling = () => (isScrolling = true);
  for (const method of SCROLL_METHODS) {
    beforeEachCall(window, method, expectScrolling);
    beforeEachCall(Element.prototype, method, expectScrolling);
  }
  addEventListener('hashchange', expectScrolling);
  const noteScrolling = (/** @type {boolean} */ goesOn) => () => {
    scrolls++;
    isScrolling = goesOn;
  };
  addEventListener('scroll', noteScrolling(true), { capture: true, passive: true });
  addEventListener('scrollend', noteScrolling(false), { capture: true, passive: true });
  // React listens on its root element for every event, so only the window's and the document's listeners tell anything.
  beforeEachCall(EventTarget.prototype, 'addEventListener', (target, [type]) => {
    followsLayout ||= /^scroll/.test(type) && !(target instanceof Element);
  });

  /** Says whether one was drawn. */
  const nextFrame = () =>
    pending.within(
      [new NativePromise(drawn => requestAnimationFrame(drawn))],
      window === top ? FRAME_PATIENCE.top : FRAME_PATIENCE.iframe,
    );

  /** Watches some frames, and says whether anything scrolled in them. */
  async function keepsScrolling() {
    const before = scrolls;
    const frames = isScrolling ? STILL_FRAMES.whileScrolling : STILL_FRAMES.atRest;
    for (let frame = 0; frame < frames; frame++) {
      const wasDrawn = await nextFrame();
      if (scrolls !== before) return true;
      if (!wasDrawn) break;
    }
    isScrolling = false;
    return false;
  }

  /** Milliseconds until it ends. @param {Animation} animation */
  function remaining(animation) {
    const end = Number(animation.effect?.getComputedTiming().endTime);
    return (
      (animation.playbackRate < 0
        ? Number(animation.currentTime)
        : end - Number(animation.currentTime)) / Math.abs(animation.playbackRate)
    );
  }

  function awaitedAnimations() {
    scripted.forEach(animation => animation.playState !== 'running' && scripted.delete(animation));
    const targetOf = (/** @type {Animation} */ animation) =>
      /** @type {KeyframeEffect} */ (animation.effect).target ?? animation;
    const awaited = [...apply(getAnimations, document, []), ...scripted].filter(
      animation =>
        animation.playState === 'running' &&
        remaining(animation) <= LONGEST_AWAITED_ANIMATION &&
        (waits.get(targetOf(animation)) ?? 0) < LOOP_REPEATS,
    );
    new Set(awaited.map(targetOf)).forEach(target =>
      waits.set(target, (waits.get(target) ?? 0) + 1),
    );
    return awaited;
  }

  /** Names what it waited for. @param {Round} round */
  async function finish({ patience, skipsAnimations }) {
    if (!patience || document.hidden) return [];
    const animations = awaitedAnimations();
    if (animations.length) {
      if (skipsAnimations) animations.forEach(animation => apply(finishAnimation, animation, []));
      const longest = Math.max(...animations.map(remaining)) + LONGEST_AWAITED_TIMER;
      await pending.within(
        animations.map(animation => animation.finished),
        Math.min(patience, longest),
      );
      // Its `transitionend` or `animationend` comes with the next frame.
      await nextFrame();
      return ['an animation'];
    }
    if (!followsLayout && !window.onscroll) return [];
    return (await keepsScrolling()) ? ['scrolling'] : [];
  }

  return { finish, beginAction: () => void (waits = new WeakMap()) };
}
