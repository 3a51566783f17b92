// A memory as one entry of a list, and the paging of lists.

import { button, el } from "./dom.js";
import * as format from "./format.js";
import { go, href, route } from "./route.js";

export const KINDS = [["", "All"], ["fact", "Facts"], ["turn", "Messages"], ["episode", "Episodes"]];

export function kindBadge(row) {
  const name = row.kind === "turn" ? row.speaker || (row.role === "tool" ? "tool calls" : row.role) : row.kind;
  return el(`span.badge.${row.role ?? row.kind}`, {}, el("bdi", {}, name));
}

export function marks(row) {
  const expired = row.expires_at && new Date(row.expires_at) <= Date.now();
  const ended = row.replaced_by ? "replaced" : row.revoked ? "revoked" : "ended";
  return [
    row.pinned && el("span.badge.pinned", {}, "pinned"),
    row.agent_note && el("span.badge.warn", {}, "agent's own note"),
    row.workspace === "*" && el("span.badge", {}, "all workspaces"),
    row.valid_to && el("span.badge.warn", {}, `${ended} ${format.date(row.valid_to)}`),
    row.expires_at && el("span.badge.warn", {}, `${expired ? (row.revoked ? "revoked" : "expired") : "expires"} ${format.date(row.expires_at)}`),
    row.project && el("bdi.badge", {}, row.project),
    row.valid_from && el("span.badge", {}, `from ${format.day(row.valid_from)}`),
    row.last_day && el(row.outdated ? "span.badge.warn" : "span.badge", {}, `until ${format.day(row.last_day)}`),
    row.next_day && el("span.badge", {}, `next on ${format.day(row.next_day)}`),
    row.except_days?.length > 0 && el("span.badge", {}, `except ${row.except_days.join(", ")}`),
    row.past && el("span.badge", {}, "past"),
    row.dropped && el("span.badge.dropped", {}, "dropped by the replay"),
    row.outdated && row.kind === "turn" && el("span.badge.warn", {}, "outdated"),
  ];
}

/** A row's text, with its marked pieces in `tag`. */
export function text(row, tag = "mark") {
  const pieces = row.pieces?.map(([piece, marked]) => (marked ? el(tag, {}, piece) : piece));
  return el("p.text", { dir: "auto" }, pieces ?? [row.content, row.partial && " …"]);
}

export function meta(row, when = format.date, ...more) {
  const category = row.kind === "fact" && el("bdi.muted", {}, [row.category, row.topic].filter(Boolean).join(" · "));
  const time = el("time.muted", { datetime: row.created_at }, when(row.created_at));
  return el("div.meta", {}, kindBadge(row), category, marks(row), more, time);
}

/** A link that opens a memory beside the current view. */
export function link(selector, id, ...children) {
  const attributes = { href: href({ id }), "data-id": id, "data-key": id };
  return el(`a${selector}`, { ...attributes, "aria-current": route().id === id && "true" }, children);
}

export const summaryOf = (row, { when, extra } = {}) => link(".row", row.id, meta(row, when), text(row), extra);

export const entry = (row, options) => el("li", {}, summaryOf(row, options));

export const isEditable = (row) => row.kind === "fact" && !row.outdated && !row.dropped;

/** Episodes, each with the work that it left open. */
export function openWork(episodes) {
  const work = (row) => entry(row, { extra: el("ul.open", {}, row.open.map((item) => el("li", { dir: "auto" }, item))) });
  return episodes.length > 0 && el("section", {}, el("h2", {}, "Work left open"), list(episodes.map(work)));
}

export const list = (entries) => el("ul.rows", {}, entries);

/** `previous` and `next` are the cursors of the pages beside this one, or null at either end. */
export function pager({ previous, next }, [back, forward] = ["Newer", "Older"]) {
  if (previous === null && next === null) return null;
  return el(
    "nav.pager",
    { "aria-label": "Pages" },
    button(`← ${back}`, () => go({ cursor: previous }), { disabled: previous === null }),
    button(`${forward} →`, () => go({ cursor: next }), { disabled: next === null }),
  );
}
