// A memory as one entry of a list, and the paging of lists.

import { button, el } from "./dom.js";
import * as format from "./format.js";
import { go, href, route } from "./route.js";

export const KINDS = [["", "All"], ["fact", "Facts"], ["turn", "Messages"], ["episode", "Episodes"]];

export function kindBadge(row) {
  const name = row.kind === "turn" ? row.speaker || row.role : row.kind;
  return el(`span.badge.${row.role ?? row.kind}`, {}, el("bdi", {}, name));
}

export function marks(row) {
  const expired = row.expires_at && new Date(row.expires_at) <= Date.now();
  const ended = row.replaced_by ? "replaced" : "ended";
  return [
    row.pinned && el("span.badge.pinned", {}, "pinned"),
    row.workspace === "*" && el("span.badge", {}, "all workspaces"),
    row.valid_to && el("span.badge.warn", {}, `${ended} ${format.date(row.valid_to)}`),
    row.expires_at && el("span.badge.warn", {}, `${expired ? "expired" : "expires"} ${format.date(row.expires_at)}`),
    row.outdated && row.kind === "turn" && el("span.badge.warn", {}, "outdated"),
  ];
}

/** A row's text, with its marked pieces in `tag`. */
export function text(row, tag = "mark") {
  const pieces = row.pieces?.map(([piece, marked]) => (marked ? el(tag, {}, piece) : piece));
  return el("p.text", { dir: "auto" }, pieces ?? [row.content, row.partial && " …"]);
}

export function meta(row, when = format.date) {
  const category = row.kind === "fact" && el("span.muted", {}, row.category);
  const time = el("time.muted", { datetime: row.created_at }, when(row.created_at));
  return el("div.meta", {}, kindBadge(row), category, marks(row), time);
}

/** A link that opens a memory beside the current view. */
export function link(selector, id, ...children) {
  const attributes = { href: href({ id }), "data-id": id, "data-key": id };
  return el(`a${selector}`, { ...attributes, "aria-current": route().id === id && "true" }, children);
}

export function entry(row, { when, extra } = {}) {
  return el("li", {}, link(".row", row.id, meta(row, when), text(row), extra));
}

export const list = (entries) => el("ul.rows", {}, entries);

const previous = new Map(); // a page's cursor to that of the page before, since keyset paging only goes forward

export function pager(next, [back, forward] = ["Newer", "Older"]) {
  const { cursor } = route();
  if (!cursor && !next) return null;
  if (next) previous.set(String(next), cursor);
  return el(
    "nav.pager",
    { "aria-label": "Pages" },
    button(`← ${back}`, () => go({ cursor: previous.get(cursor) }), { disabled: !cursor }),
    button(`${forward} →`, () => go({ cursor: next }), { disabled: !next }),
  );
}
