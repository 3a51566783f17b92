// How much was said when, and what, day by day. Facts that have since ended are part of it.

import { read } from "./api.js";
import { chart } from "./charts.js";
import { button, el, empty, heading, load, segments } from "./dom.js";
import * as format from "./format.js";
import { go, route } from "./route.js";
import { KINDS, entry, list, pager } from "./rows.js";

const SERIES = [["turn", "messages", "by-words"], ["fact", "facts", "by-fact"], ["episode", "episodes", "by-meaning"]];
const MOST_COLUMNS = 92;
const LEAST_DAYS = 14;

// Each unit: its length in days, the start of the nth one from a date, and its name.
const UNITS = [
  ["day", 1, (d, n) => new Date(d.getFullYear(), d.getMonth(), d.getDate() + n), format.date],
  ["week", 7, (d, n) => new Date(d.getFullYear(), d.getMonth(), d.getDate() - ((d.getDay() + 6) % 7) + 7 * n), (d) => `Week of ${format.date(d)}`],
  ["month", 30, (d, n) => new Date(d.getFullYear(), d.getMonth() + n), format.month],
  ["year", 365, (d, n) => new Date(d.getFullYear() + n, 0), (d) => String(d.getFullYear())],
];

export function timeline() {
  const body = el("div.stack");
  const about = "What was said when. Choose a column to see its period.";
  return { node: [heading("Timeline", about), body], update: () => load(body, draw) };
}

async function draw() {
  const { kind = "", since, until, cursor } = route();
  const [{ days }, { rows, next }] = await Promise.all([
    read("timeline", { offset: -60 * new Date().getTimezoneOffset() }),
    read("list", { kind, since, until, cursor, history: "true" }),
  ]);
  if (!days.length) return empty("No memories yet", "The timeline fills as you chat with Hermes.");
  const { unit, buckets } = bucketed(days, since);
  const period = (bucket) => go({ since: bucket?.since, until: bucket?.until, cursor: "" });
  const series = SERIES.filter(([key]) => !kind || key === kind);
  const chosen = buckets.find((bucket) => bucket.selected)?.label ?? "Period";
  const tools = el(
    "div.tools",
    {},
    segments("Kind", KINDS, kind, (one) => go({ kind: one, cursor: "" })),
    since && button(`${chosen} ×`, () => period(null), { key: "period", "aria-label": `${chosen}: show all time` }),
  );
  return [
    chart(`Memories by ${unit}`, series, buckets, (bucket) => period(bucket.selected ? null : bucket)),
    tools,
    rows.length ? byDay(rows) : empty("Nothing here", "Choose another period or kind."),
    pager(next),
  ];
}

function bucketed(days, selected) {
  const local = (day) => new Date(1970, 0, 1 + day);
  const last = days.at(-1).day;
  const first = Math.min(days[0].day, last - LEAST_DAYS + 1);
  const [unit, , nth, name] = UNITS.find(([, size]) => (last - first) / size < MOST_COLUMNS) ?? UNITS.at(-1);
  const buckets = [];
  for (let n = 0, read = 0; read < days.length; n++) {
    const [start, end] = [nth(local(first), n), nth(local(first), n + 1)];
    const values = {};
    for (; read < days.length && local(days[read].day) < end; read++) {
      for (const [key] of SERIES) values[key] = (values[key] ?? 0) + (days[read][key] ?? 0);
    }
    const [since, until] = [start.toISOString(), new Date(end - 1).toISOString()];
    const tick = unit === "week" ? format.date(start) : name(start);
    buckets.push({ label: name(start), tick, values, since, until, selected: since === selected });
  }
  return { unit, buckets };
}

function byDay(rows) {
  const days = Map.groupBy(rows, (row) => format.longDate(row.created_at));
  const section = ([day, said]) =>
    el("section", {}, el("h2", {}, day), list(said.map((row) => entry(row, { when: format.clock }))));
  return [...days].map(section);
}
