// The pipeline of the whole home: its state, backlog, throughput, tokens and dead jobs.

import { act } from "./actions.js";
import { choices, read } from "./api.js";
import { chart } from "./charts.js";
import { button, el, fill, heading, load, prose, segments } from "./dom.js";
import * as format from "./format.js";
import { go, route, viewHref } from "./route.js";
import { text } from "./rows.js";

const REFRESH_MS = 3000;
const RANGES = [["", "24 hours"], ["7", "7 days"], ["30", "30 days"]];
const STATES = { ok: "Healthy", working: "Working", degraded: "Degraded" };
const series = (key, label, colour) => [key, [label, label], colour];
const THROUGHPUT = [series("events", "ingested", "by-words"), series("embedded", "embedded", "by-meaning"), series("extracted", "extracted", "by-other")];
const FACTS = [series("facts", "stored", "by-fact"), series("rejected", "rejected", "by-against")];
const TOKENS = [["tokens", ["token", "tokens"], "by-meaning"]];

export function health() {
  const [tools, body] = [el("div"), el("div.stack.live")];
  let shown = {};
  const draw = async () => {
    const report = await read("health");
    // An unchanged report is left on screen, so that polling disturbs neither a selection nor a screen reader.
    const key = JSON.stringify([report, route().days]);
    if (key === shown.key && shown.content[0].isConnected) return null;
    shown = { key, content: panels(report) };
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

function panels({ status, dead, hour, counts, outages, can_start: canStart }) {
  const buckets = bucketed(hour, counts, Number(route().days));
  const notice = (kind) => (message) => el(`div.notice.${kind}`, {}, el("p", {}, prose(message)));
  return [
    tiles(status),
    status.problems.map(notice("bad")),
    outages.length > 0 && nextTry(outages, status.worker_pid),
    !outages.length && isWaiting(status) && canStart && startWorker(),
    status.notes.map(notice("note")),
    status.dead > 0 && deadJobs(status.dead, dead),
    status.sync && machines(status.sync),
    el(
      "div.charts",
      {},
      backlog(status),
      chart("Throughput", THROUGHPUT.filter(([key]) => status.embedder || key !== "embedded"), buckets),
      chart("LLM tokens", TOKENS, buckets),
      chart("Extracted facts", FACTS, buckets),
    ),
    setup(status),
  ];
}

const isWaiting = (status) => status.pending > 0 && !status.worker_pid;

function nextTry(outages, running) {
  const next = outages.map((one) => one.next_try).sort()[0];
  const when = !running ? "once the worker runs" : new Date(next) > Date.now() ? `at ${format.instant(next)}` : "under way";
  // A wait that the server asked for is kept, whatever the user presses.
  const asked = outages.every((one) => one.asked && new Date(one.next_try) > Date.now());
  const now = !asked && button("Try now", () => act("retry", {}, "Trying now."), { kind: "primary" });
  return el("div.notice.outage", {}, el("p", {}, `The next try is ${when}`, asked ? ", as the server asked." : "."), now);
}

function startWorker() {
  const start = button("Start it", () => act("wake", {}, "The worker is starting."), { kind: "primary" });
  return el("div.notice", {}, el("p", {}, "Work is waiting for the worker."), start);
}

function machines({ space, users, unsent, lag, checked_at: checked, machines: all, leases }) {
  const machine = (one) => {
    const people = leases.filter((lease) => lease.machine === one.id).map((lease) => lease.person);
    const remarks = [
      one.running ? "running" : `last seen ${format.moment(one.seen_at)}`,
      one.lag ? `${format.count(one.lag, "event")} behind` : "up to date",
      people.length > 0 && `extracts for ${people.join(", ")}`,
    ];
    return [el("dt", {}, el("bdi", {}, one.name || "Unnamed"), one.this && " (this one)"), el("dd", {}, remarks.filter(Boolean).join(" · "))];
  };
  const standing = `Space “${space}”, for ${users.join(", ") || "everyone"}. ${format.number(unsent)} to send, ${format.number(lag)} to fetch.`;
  return el(
    "section.panel.machines",
    {},
    el("h2", {}, "Machines in sync", el("span.aside", {}, checked ? `as of ${format.moment(checked)}` : "not reached yet")),
    el("p.muted", {}, standing),
    el("dl", {}, all.map(machine)),
  );
}

function tiles(status) {
  const tile = (name, value, note, kind = "plain") =>
    el(`div.tile.${kind}`, {}, el("span.muted", {}, name), el("b", {}, value), el("span.muted", {}, note));
  const state = status.state === "working" && isWaiting(status) ? "Waiting" : STATES[status.state];
  const age = status.oldest_pending_s;
  return el(
    "div.tiles",
    {},
    tile("State", state, status.worker_pid ? "worker running" : status.pending ? "no worker is running" : "worker at rest", status.state),
    tile("Facts", format.number(status.facts), `${format.count(status.rejected, "claim")} to review`),
    tile("Messages", format.number(status.turns), format.count(status.episodes, "episode")),
    tile("Pending", format.number(status.pending), age === null ? "nothing is due" : `oldest ${format.duration(age)}`),
    tile("Dead jobs", format.number(status.dead), status.dead ? "waiting for a retry" : "none gave up"),
    tile("Tokens today", format.number(status.tokens_today), `${format.compact(status.tokens)} in all`),
  );
}

function backlog(status) {
  const queues = Object.entries({ ingest: 0, ...(status.embedder && { embed: 0 }), extract: 0, ...status.backlog });
  const most = Math.max(1, ...queues.map(([, size]) => size));
  const line = ([task, size]) => {
    const bar = size > 0 && el("i.by-other", { style: { width: `${(100 * size) / most}%` } });
    const cells = [el("td.share", {}, el("span.bar", {}, bar)), el("td.value", {}, format.number(size))];
    return el("tr", {}, el("th", { scope: "row" }, task), cells);
  };
  const total = queues.reduce((sum, [, size]) => sum + size, 0);
  const idle = total > status.pending && `${format.count(total - status.pending, "job")} will run only once an LLM is set.`;
  return el(
    "section.panel.backlog",
    {},
    el("h2", {}, "Backlog", el("span.aside", {}, "now")),
    el("table", {}, el("tbody", {}, queues.map(line))),
    el("p.muted", {}, total ? idle : "Every queue is empty."),
  );
}

function deadJobs(total, jobs) {
  const retry = () => act("retry", {}, "The dead jobs are queued again.");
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

/** The worker's hourly counters, by hour for the last day or by the user's day for longer. */
function bucketed(hour, counts, days) {
  const daily = days === 7 || days === 30;
  const [label, tick] = daily ? [format.date, format.dayOfMonth] : [format.moment, format.clock];
  const key = (when) => (daily ? label(when * 3600_000) : when);
  const buckets = new Map();
  for (let when = hour; buckets.size < (daily ? days : 24); when--) {
    buckets.set(key(when), { label: label(when * 3600_000), tick: tick(when * 3600_000), values: {} });
  }
  for (const [name, when, value] of counts) {
    const values = buckets.get(key(when))?.values;
    if (values) values[name] = (values[name] ?? 0) + value;
  }
  return [...buckets.values()].reverse();
}
