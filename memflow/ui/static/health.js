// The pipeline of the whole home: its state, backlog, throughput, tokens and dead jobs.

import { change, choices, read } from "./api.js";
import { chart } from "./charts.js";
import { button, el, fill, heading, load, prose, segments, toast } from "./dom.js";
import * as format from "./format.js";
import { go, route, viewHref } from "./route.js";
import { text } from "./rows.js";

const REFRESH_MS = 3000;
const RANGES = [["", "24 hours"], ["7", "7 days"], ["30", "30 days"]];
const STATES = { ok: "Healthy", working: "Working", degraded: "Degraded" };
const THROUGHPUT = [["events", "ingested", "by-words"], ["embedded", "embedded", "by-meaning"], ["extracted", "extracted", "by-other"]];
const FACTS = [["facts", "stored", "by-fact"], ["rejected", "rejected", "by-against"]];

export function health() {
  const [tools, body] = [el("div"), el("div.stack.live")];
  let shown = {};
  const draw = async () => {
    const report = await read("health");
    // An unchanged report is left on screen, so that polling disturbs neither a selection nor a screen reader.
    const key = JSON.stringify([report, route().days]);
    if (key === shown.key && shown.content[0].isConnected) return null;
    shown = { key, content: panels(report, update) };
    return shown.content;
  };
  const update = () => {
    fill(tools, segments("Period", RANGES, route().days ?? "", (days) => go({ days })));
    return load(body, draw);
  };
  const poll = async () => {
    if (!body.isConnected) return;
    if (!document.hidden) await load(body, draw);
    setTimeout(poll, REFRESH_MS);
  };
  setTimeout(poll, REFRESH_MS);
  return { node: [heading("Health", "The pipeline of the whole home, kept up to date.", tools), body], update };
}

function panels({ status, dead, hour, counts }, update) {
  const buckets = bucketed(hour, counts, Number(route().days));
  const notice = (kind) => (message) => el(`div.notice.${kind}`, {}, el("p", {}, prose(message)));
  return [
    tiles(status),
    status.problems.map(notice("bad")),
    status.notes.map(notice("note")),
    status.dead > 0 && deadJobs(status.dead, dead, update),
    el(
      "div.charts",
      {},
      backlog(status),
      chart("Throughput", THROUGHPUT, buckets),
      chart("LLM tokens", [["tokens", "tokens", "by-meaning"]], buckets),
      chart("Extracted facts", FACTS, buckets),
    ),
    setup(status),
  ];
}

function tiles(status) {
  const tile = (name, value, note, kind = "plain") =>
    el(`div.tile.${kind}`, {}, el("span.muted", {}, name), el("b", {}, value), el("span.muted", {}, note));
  const age = status.oldest_pending_s;
  return el(
    "div.tiles",
    {},
    tile("State", STATES[status.state], status.worker_pid ? "worker running" : "worker at rest", status.state),
    tile("Facts", format.number(status.facts), `${format.number(status.rejected)} rejected`),
    tile("Messages", format.number(status.turns), format.count(status.episodes, "episode")),
    tile("Pending", format.number(status.pending), age === null ? "nothing is due" : `oldest ${format.duration(age)}`),
    tile("Dead jobs", format.number(status.dead), status.dead ? "waiting for a retry" : "none gave up"),
    tile("Tokens today", format.number(status.tokens_today), `${format.compact(status.tokens)} in all`),
  );
}

function backlog(status) {
  const queues = Object.entries({ ingest: 0, embed: 0, extract: 0, ...status.backlog });
  const most = Math.max(1, ...queues.map(([, size]) => size));
  const line = ([task, size]) => {
    const bar = size > 0 && el("i.by-other", { style: { width: `${(100 * size) / most}%` } });
    const cells = [el("td.share", {}, el("span.bar", {}, bar)), el("td.value", {}, format.number(size))];
    return el("tr", {}, el("th", { scope: "row" }, task), cells);
  };
  const total = queues.reduce((sum, [, size]) => sum + size, 0);
  const idle = total > status.pending && `${format.count(total - status.pending, "job")} will run only once a model is set.`;
  return el(
    "section.panel.backlog",
    {},
    el("h2", {}, "Backlog", el("span.aside", {}, "now")),
    el("table", {}, el("tbody", {}, queues.map(line))),
    el("p.muted", {}, total ? idle : "Every queue is empty."),
  );
}

function deadJobs(total, jobs, update) {
  const retry = () =>
    change("retry").then(
      () => {
        toast("The dead jobs are queued again.");
        return update();
      },
      (error) => toast(error.message),
    );
  const job = ({ task, error, row }) => {
    const user = choices.users.some((one) => one.user === row.user) ? row.user : choices.user;
    const href = viewHref("memories", { user, workspace: row.workspace === "*" ? "" : row.workspace, id: row.id });
    const cause = el("div.meta", {}, el("span.badge.dropped", {}, task), el("span.muted", {}, prose(error)));
    return el("a.card", { href, "data-key": `${task} ${row.id}` }, cause, text(row));
  };
  return el(
    "section.panel.sources",
    {},
    el("header", {}, el("h2", {}, "Dead jobs"), button("Retry all", retry, { kind: "primary" })),
    jobs.map(job),
    total > jobs.length && el("p.muted", {}, `${format.number(total - jobs.length)} not shown.`),
  );
}

function setup(status) {
  const last = status.last_error;
  const fields = {
    Embedder: status.embedder ?? "none (keywords only)",
    LLM: status.llm ?? "none",
    Disk: format.bytes(status.disk_bytes),
    "Last error": last ? prose(`${format.moment(last.at)}: ${last.error}`) : "none",
  };
  return el("dl.panel", {}, Object.entries(fields).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}

/** The worker's hourly counters, by hour for the last day or by local day for longer. */
function bucketed(hour, counts, days) {
  const now = new Date(hour * 3600_000);
  const daily = days === 7 || days === 30;
  const starts = Array.from({ length: daily ? days : 24 }, (_, n) =>
    daily ? new Date(now.getFullYear(), now.getMonth(), now.getDate() - n) : new Date(now - n * 3600_000),
  );
  const [label, tick] = daily ? [format.date, format.dayOfMonth] : [format.moment, format.clock];
  const buckets = starts.map((start) => ({ start, label: label(start), tick: tick(start), values: {} }));
  for (const [name, when, value] of counts) {
    const values = buckets.find(({ start }) => start <= when * 3600_000)?.values;
    if (values) values[name] = (values[name] ?? 0) + value;
  }
  return buckets.reverse();
}
