// What memory knows, by its use: instructions, plans, and the claims that were turned down.

import { act, named } from "./actions.js";
import { read } from "./api.js";
import { choosable } from "./choosing.js";
import { button, el, heading, load } from "./dom.js";
import { addButton, rowTools } from "./editor.js";
import * as format from "./format.js";
import { nothingYet } from "./nothing.js";
import { route } from "./route.js";
import { link, list, openWork, pager, text } from "./rows.js";

function view(title, about, draw, ...tools) {
  const body = el("div.stack");
  return { node: [heading(title, about, tools), body], update: () => load(body, draw) };
}

const section = (title, entries) => el("section", {}, el("h2", {}, title), list(entries));
const grouped = (rows, title, draw) => [...Map.groupBy(rows, title)].map(([name, group]) => section(name, group.map(draw)));

export const instructions = () =>
  view("Instructions", "What the user has told the agent to do from now on.", allInstructions, addButton("Add an instruction", { category: "instruction" }));

async function allInstructions() {
  const found = await read("instructions", { cursor: route().cursor });
  if (!found.total) return nothingYet("No instructions", "Tell the agent something like “always answer in metric”, or add one above.");
  const title = (row) => (!row.always ? "When the subject comes up" : row.project ? `In ${row.project}` : "In every chat");
  return [choosable(found.rows, { title, draw: instruction }), pager(found)];
}

function instruction(row) {
  const when = row.cues.length > 0 && `Cues: ${row.cues.join(" · ")}`;
  const where = !row.always && row.project && el("bdi.badge", {}, row.project);
  const unseen = row.always && !row.briefed && el("span.badge.warn", {}, "not in the briefing");
  const about = el("p.because", {}, `Given ${format.date(row.created_at)}. `, when, " ", where, unseen);
  return [link(".row", row.id, text(row), about), rowTools(row)];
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
      return el("li.with-tools", {}, link(".row", row.id, text(row), until), rowTools(row));
    };
    return [
      grouped(found.rows, title, plan),
      pager(found, ["Sooner", "Later"]),
      openWork(found.open),
    ];
  });

export const rejected = () =>
  view("Rejected claims", "What the LLM claimed and memflow did not believe. Accept a claim that is true, and dismiss the rest.", async () => {
    const found = await read("rejected", { cursor: route().cursor });
    if (!found.total) return nothingYet("No rejected claims", "A claim is rejected when the conversation does not bear it out.");
    const all = button(found.total > found.claims.length ? "Dismiss this page" : "Dismiss all", () => dismiss(found.claims));
    return [el("div.tools", {}, el("span.muted", {}, format.count(found.total, "claim")), all), list(found.claims.map(claim)), pager(found)];
  });

const dismiss = (claims) => act("dismiss", { id: claims.map(({ id }) => id) }, `Dismissed ${named(claims, "claim")}`);

function claim({ id, content, quote, reason, created_at: at }) {
  const said = el(
    "div.row",
    {},
    content ? text({ content }) : el("p.muted", {}, "No text was kept."),
    quote && el("blockquote.muted", { dir: "auto" }, quote),
    el("p.because", {}, `${format.date(at)}. Rejected: ${reason}`),
  );
  const accept = content && button("Accept", () => act("accept", { id }, `Accepted ${named([{ content }])}`), { key: `accept ${id}` });
  return el("li.with-tools", {}, said, el("div.row-tools", {}, accept, button("Dismiss", () => dismiss([{ id, content }]), { key: `dismiss ${id}` })));
}
