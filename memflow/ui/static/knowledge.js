// What memory knows, by its use: instructions, plans, entities, and the claims that were turned down.

import { act } from "./actions.js";
import { read } from "./api.js";
import { editDialog } from "./dialogs.js";
import { button, el, empty, heading, load, toast } from "./dom.js";
import * as format from "./format.js";
import { nothingYet } from "./nothing.js";
import { changed, go, href, keep, kept, route } from "./route.js";
import { entry, link, list, pager, text } from "./rows.js";

function view(title, about, draw) {
  const body = el("div.stack");
  return { node: [heading(title, about), body], update: () => load(body, draw) };
}

const section = (title, entries) => el("section", {}, el("h2", {}, title), list(entries));
const grouped = (rows, title, draw) => [...Map.groupBy(rows, title)].map(([name, group]) => section(name, group.map(draw)));

export const instructions = () =>
  view("Instructions", "What the user has told the agent to do from now on.", async () => {
    const found = await read("instructions", { cursor: route().cursor });
    if (!found.total) {
      return nothingYet("No instructions", "Tell Hermes something like “always answer in metric”, or run `memflow remember --category instruction TEXT`.");
    }
    const title = (row) => (row.always ? "In every chat" : "When the subject comes up");
    return [grouped(found.rows, title, instruction), pager(found)];
  });

function instruction(row) {
  const when = row.cues.length > 0 && `Cues: ${row.cues.join(" · ")}`;
  const unseen = row.always && !row.briefed && el("span.badge.warn", {}, "not in the briefing");
  const about = el("p.because", {}, `Given ${format.date(row.created_at)}. `, when, " ", unseen);
  const edit = () => read("memory", { id: row.id }).then(({ memory }) => editDialog(memory, { show: false }), (error) => toast(error.message));
  const revoke = () => act("revoke", { id: row.id }, "Revoked. It is under Past facts in Memories, where you can reopen it.");
  const tools = [
    button("Edit", edit, { key: `edit ${row.id}` }),
    button("Revoke", revoke, { kind: "danger", key: `revoke ${row.id}` }),
  ];
  return el("li.with-tools", {}, link(".row", row.id, text(row), about), el("div.row-tools", {}, tools));
}

export const upcoming = () =>
  view("Coming up", "Plans by their day, and the work that chats left open.", async () => {
    const found = await read("upcoming", { cursor: route().cursor });
    if (!found.total && !found.open.length) return nothingYet("Nothing is coming up", "Plans appear here when a chat gives their dates.");
    const title = (row) => {
      if (row.day !== row.event_end || row.day === row.event_date) return row.day === found.today ? "Today" : format.day(row.day);
      return row.event_date ? "Under way" : `Until ${format.day(row.day)}`;
    };
    const plan = (row) => {
      const until = row.event_date && row.event_end > row.event_date && el("p.because", {}, `Until ${format.day(row.event_end)}`);
      return el("li", {}, link(".row", row.id, text(row), until));
    };
    const work = (row) => entry(row, { extra: el("ul.open", {}, row.open.map((item) => el("li", { dir: "auto" }, item))) });
    return [
      grouped(found.rows, title, plan),
      pager(found, ["Sooner", "Later"]),
      found.open.length > 0 && section("Work left open", found.open.map(work)),
    ];
  });

/** The link to an entity's facts. Its name is memory text, so the URL holds only a key to it. */
export const entityHref = (name) => href({ view: "entities", typed: keep({ name }) }, { user: route().user, workspace: route().workspace });

export function entities() {
  const box = el("input", { type: "search", "aria-label": "Find a name", placeholder: "Find a name", oninput: () => changed({ cursor: "", typed: "" }) });
  const body = el("div.stack.live");
  return {
    node: [heading("Entities", "The people, places and things that current facts are about.", box), body],
    update: () => load(body, () => (kept()?.name ? entity(kept().name) : allEntities(box.value))),
  };
}

const alsoCalled = (aliases) => aliases.length > 0 && el("span.muted", { dir: "auto" }, aliases.join(", "));

async function allEntities(q) {
  const found = await read("entities", { q, cursor: route().cursor });
  if (!found.total) return q ? empty("No name matches", "Try fewer letters.") : nothingYet("No entities", "They appear once an LLM has drawn facts that name someone or something.");
  const one = ({ name, aliases, facts }) =>
    el("li", {}, el("a.row.entity", { href: entityHref(name) }, el("b", { dir: "auto" }, name), alsoCalled(aliases), el("span.aside", {}, format.count(facts, "fact"))));
  return [list(found.entities.map(one)), pager(found, ["Previous", "Next"])];
}

async function entity(name) {
  const found = await read("entity", { name, cursor: route().cursor });
  const related = found.related.map((other) => el("a.badge.entity", { href: entityHref(other) }, el("bdi", {}, other)));
  return [
    el("div.tools", {}, button("← All", () => go({ typed: "", cursor: "", id: "" })), el("h2", {}, el("bdi", {}, found.name), alsoCalled(found.aliases))),
    found.total ? list(found.facts.map((row) => entry(row))) : empty("No facts", "No current fact is about this."),
    pager(found, ["Previous", "Next"]),
    related.length > 0 && el("div.tools", {}, el("span.muted", {}, "Related"), related),
  ];
}

export const rejected = () =>
  view("Rejected claims", "What the LLM claimed and memflow did not believe. Accept a claim that is true.", async () => {
    const found = await read("rejected", { cursor: route().cursor });
    if (!found.total) return nothingYet("No rejected claims", "A claim is rejected when the conversation does not bear it out.");
    return [list(found.claims.map(claim)), pager(found)];
  });

function claim({ id, content, quote, reason, created_at: at }) {
  const said = el(
    "div.row",
    {},
    content ? text({ content }) : el("p.muted", {}, "No text was kept."),
    quote && el("blockquote.muted", { dir: "auto" }, quote),
    el("p.because", {}, `${format.date(at)}. Rejected: ${reason}`),
  );
  const accept = content && button("Accept", () => act("accept", { id }, "Stored as a fact."), { key: `accept ${id}` });
  return el("li.with-tools", {}, said, el("div.row-tools", {}, accept));
}
