// One memory, beside the messages it came from or the facts that came from it.

import { act, endButton, named, pin } from "./actions.js";
import { read } from "./api.js";
import { button, el, prose } from "./dom.js";
import { editDialog } from "./editor.js";
import { forgetDialog } from "./forget.js";
import * as format from "./format.js";
import { breakdown } from "./reasons.js";
import { viewHref } from "./route.js";
import { isEditable, kindBadge, link, marks, meta, text } from "./rows.js";
import { subjectHref } from "./subjects.js";

const ORIGINS = {
  manual: "remembered or edited",
  agent: "worded by the agent",
  extracted: "extracted",
  import: "imported",
  sleep: "condensed",
};

export async function detail(id) {
  const { memory, sources, derived, history } = await read("memory", { id });
  const subject = el(
    `article.subject.${memory.kind}`,
    {},
    el("div.meta", {}, kindBadge(memory), marks(memory)),
    text(memory),
    memory.partial && el("p.muted", {}, el("code", {}, `memflow read ${memory.id}`), " prints all of it."),
    memory.crowded_out && el("div.notice", {}, el("p", {}, prose("It is pinned, but the briefing has no room for it. Unpin or shorten others, or raise `briefing_max_tokens`."))),
    actions(memory),
    properties(memory),
  );
  const beside = memory.kind === "turn" ? drawnFrom(derived) : sourcesOf(memory, sources);
  return [el("div.columns", {}, subject, el("div.stack", {}, beside, versions(history))), breakdown(id)];
}

function actions(memory) {
  if (memory.dropped) return el("p.muted.actions", {}, el("span", {}, prose("Recall no longer finds it. `memflow replay --rollback` brings it back.")));
  const reopen = () => act("reopen", { id: memory.id }, `Reopened ${named([memory])}`);
  const editable = memory.kind === "fact" && !memory.valid_to;
  return el(
    "div.actions",
    {},
    editable && button("Edit", () => editDialog(memory.id)),
    editable && button(memory.pinned ? "Unpin" : "Pin", () => pin([memory], !memory.pinned), { key: "pin" }),
    isEditable(memory) && endButton([memory]),
    memory.kind === "fact" && memory.outdated && button("Reopen", reopen),
    button("Forget…", () => forgetDialog([memory]), { kind: "danger" }),
  );
}

function properties(memory) {
  // Only current facts are listed under a subject.
  const subject = (view, name, key = name) => el("a.badge.entity", { href: !memory.outdated && !memory.dropped && subjectHref(view, key) }, el("bdi", {}, name));
  const chat = viewHref("chats", { session: memory.session_id, around: memory.id });
  const isFact = memory.kind === "fact";
  const fields = {
    Said: format.moment(memory.created_at),
    [memory.past || memory.planned === false ? "Happened" : "Happens"]: [...new Set([memory.event_date, memory.event_end])].filter(Boolean).map(format.day).join(" to "),
    Recurs: memory.recurs && el("code", {}, memory.recurs),
    Category: isFact && memory.category,
    Topic: memory.topic && subject("topics", memory.topic),
    Project: memory.project && subject("projects", memory.project, memory.project_id),
    Importance: isFact && memory.importance.toFixed(2),
    Tags: memory.tags.length && memory.tags.map((tag) => el("bdi.badge", {}, tag)),
    Cues: memory.cues.length && el("ul.cues", {}, memory.cues.map((cue) => el("li", { dir: "auto" }, cue))),
    Entities: memory.entities.length && memory.entities.map((written) => subject("entities", written)),
    "Left open": memory.open.length && el("ul.cues", {}, memory.open.map((item) => el("li", { dir: "auto" }, item))),
    Origin: memory.kind !== "turn" && (ORIGINS[memory.origin] ?? memory.origin),
    Session: memory.session_id && [el("code", {}, memory.session_id), " ", el("a.badge.entity", { href: chat }, "What the chat was told")],
    Id: el("code", {}, memory.id),
  };
  const given = Object.entries(fields).filter(([, value]) => value);
  return el("dl", {}, given.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}

const card = (row) => link(".card", row.id, meta(row, format.moment), text(row));

function sourcesOf(memory, sources) {
  const rest = memory.sources - sources.length;
  const none = memory.origin === "extracted" || memory.kind === "episode"
    ? "Its source messages are no longer stored."
    : "None: it was stored directly, not drawn from a conversation.";
  return el(
    "section.sources",
    {},
    el("h2", {}, "Source messages"),
    sources.length ? sources.map(card) : el("p.muted", {}, none),
    rest > 0 && el("p.muted", {}, `And ${format.number(rest)} more.`),
  );
}

function drawnFrom(derived) {
  const none = el("p.muted", {}, "No fact or episode cites it. Search finds it all the same.");
  return el("section.sources", {}, el("h2", {}, "Drawn from this message"), derived.length ? derived.map(card) : none);
}

function versions(history) {
  if (!history.length) return null;
  const version = (row) => {
    const until = row.valid_to ?? (row.outdated && row.expires_at);
    const period = el("span.muted", {}, `${format.date(row.created_at)} – ${until ? format.date(until) : "now"}`);
    return el(until ? "li" : "li.current", {}, link(".version", row.id, period, text(row)));
  };
  return el("section", {}, el("h2", {}, "History"), el("ol.history", {}, history.toReversed().map(version)));
}
