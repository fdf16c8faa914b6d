/**
 * Sets what the page takes for the present. Timers still run in real time.
 * @param {{ milliseconds: number, ticks: boolean }} clock
 */
function setClock({ milliseconds, ticks }) {
  const RealDate = Date;
  const realNow = Date.now;
  const offset = milliseconds - realNow();
  const now = () => (ticks ? realNow() + offset : milliseconds);
  intercept(RealDate, 'now', now);
  const SetDate = new Proxy(RealDate, {
    apply: () => new RealDate(now()).toString(),
    construct: (target, args, newTarget) =>
      Reflect.construct(target, args.length ? args : [now()], newTarget),
  });
  originals.set(SetDate, RealDate);
  RealDate.prototype.constructor = SetDate;
  window.Date = SetDate;

  const formats = Intl.DateTimeFormat.prototype;
  intercept(formats, 'formatToParts', (original, receiver, [date]) =>
    apply(original, receiver, [date ?? now()]),
  );
  intercept(
    formats,
    'format',
    (getter, receiver) => {
      const format = apply(getter, receiver, []);
      return (/** @type {unknown} */ date) => format(date ?? now());
    },
    'get',
  );

  /** Its methods are reached by computed names. @type {any} */
  const temporal = Reflect.get(window, 'Temporal');
  if (!temporal) return;
  const instant = () => temporal.Instant.fromEpochMilliseconds(now());
  /** @param {unknown[]} args */
  const zoned = ([zone]) => instant().toZonedDateTimeISO(zone ?? temporal.Now.timeZoneId());
  intercept(temporal.Now, 'instant', instant);
  intercept(temporal.Now, 'zonedDateTimeISO', (_, __, args) => zoned(args));
  for (const part of ['DateTime', 'Date', 'Time']) {
    intercept(temporal.Now, `plain${part}ISO`, (_, __, args) => zoned(args)[`toPlain${part}`]());
  }
}
