// The part of the settling rule that needs drawn frames: animations, scrolling and layout observers.

const LONGEST_AWAITED_ANIMATION = 3000;
/** A frame that nobody can see is never drawn, so the wait for one has a limit. */
const FRAME_PATIENCE = 100;

/** @param {PendingWork} pending */
function watchRendering(pending) {
  const { requestAnimationFrame } = window;
  const { getAnimations } = Document.prototype;
  /** The document does not list those inside shadow roots. @type {Set<Animation>} */
  const scripted = new Set();
  /** How often each element's animations were waited for since the last action. @type {WeakMap<object, number>} */
  let waits = new WeakMap();
  let followsLayout = false;
  let scrolls = 0;

  intercept(Element.prototype, 'animate', (original, receiver, args) => {
    const animation = apply(original, receiver, args);
    if (receiver.getRootNode() !== document) scripted.add(animation);
    return animation;
  });
  for (const observer of [IntersectionObserver, ResizeObserver]) {
    beforeEachCall(observer.prototype, 'observe', () => (followsLayout = true));
  }
  addEventListener('scroll', () => scrolls++, { capture: true, passive: true });
  // React listens on its root element for every event, so only the window's and the document's listeners tell anything.
  beforeEachCall(EventTarget.prototype, 'addEventListener', (target, [type]) => {
    followsLayout ||= /^scroll/.test(type) && !(target instanceof Element);
  });

  const nextFrame = () =>
    pending.within([new NativePromise(drawn => requestAnimationFrame(drawn))], FRAME_PATIENCE);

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

  /** Names what it waited for. @param {number} patience Milliseconds. */
  async function finish(patience) {
    if (!patience || document.hidden) return [];
    const animations = awaitedAnimations();
    if (animations.length) {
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
    const before = scrolls;
    await nextFrame();
    await nextFrame();
    return scrolls === before ? [] : ['scrolling'];
  }

  return { finish, beginAction: () => void (waits = new WeakMap()) };
}
