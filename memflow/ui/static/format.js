// Numbers and times, in the browser's locale and time zone.

const dates = (options) => {
  const formatter = new Intl.DateTimeFormat(undefined, options);
  return (when) => formatter.format(new Date(when));
};

export const date = dates({ dateStyle: "medium" });
export const longDate = dates({ dateStyle: "full" });
export const moment = dates({ dateStyle: "medium", timeStyle: "short" });
export const clock = dates({ timeStyle: "short" });
export const dayOfMonth = dates({ month: "short", day: "numeric" });
export const month = dates({ year: "numeric", month: "short" });

export const number = new Intl.NumberFormat().format;
export const compact = new Intl.NumberFormat(undefined, { notation: "compact" }).format;
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const signed = (value) => (value < 0 ? "−" : "+") + digits(Math.abs(value));
export const digits = (value) => value.toFixed(value && Math.abs(value) < 0.1 ? 3 : 2);
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

function scaled(value, units) {
  const [size, unit] = units.find(([least]) => value >= 2 * least) ?? units.at(-1);
  return `${number(Math.round(value / size))} ${unit}`;
}

export const duration = (seconds) => scaled(seconds, [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]]);
export const bytes = (size) => scaled(size, [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]]);

/** As a date input wants it. */
export function inputDate(when) {
  const local = new Date(when);
  return new Date(local - local.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
