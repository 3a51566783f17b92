// Past chats, each exchange with the memories that the model had been told before it replied.

import { read } from "./api.js";
import { button, el, empty, heading, load } from "./dom.js";
import { rowTools } from "./editor.js";
import * as format from "./format.js";
import { nothingYet } from "./nothing.js";
import { go, route, viewHref } from "./route.js";
import { entry, list, pager, summaryOf, text } from "./rows.js";

export function chats() {
  const body = el("div.stack");
  const about = "What memory told the model in each. If it said something wrong, correct the cause here.";
  return { node: [heading("Past chats", about), body], update: () => load(body, route().session ? chat : index) };
}

async function index() {
  const found = await read("chats", { cursor: route().cursor });
  if (!found.chats.length && !found.previous) return nothingYet("No chats yet", "They appear as you chat with an agent.");
  const item = ({ session, messages, at, opening }) => {
    const meta = el("div.meta", {}, opening.project && el("bdi.badge", {}, opening.project), el("span.muted", {}, format.count(messages, "message")), el("time.muted", {}, format.moment(at)));
    return el("li", {}, el("a.row", { href: viewHref("chats", { session }) }, meta, text(opening)));
  };
  return [list(found.chats.map(item)), pager(found)];
}

async function chat() {
  const { session, cursor, around } = route();
  const found = await read("chat", { session, cursor, around });
  const back = button("← All", () => go({ session: "", around: "", cursor: "", id: "" }));
  const unrecorded = found.total > 0 && !found.recorded && "No memory is recorded as told in this chat. An imported chat has no such record.";
  return [
    el("div.tools", {}, back, el("span.muted", {}, unrecorded)),
    found.total ? found.exchanges.map(exchange) : empty("Nothing here", "This chat's messages are no longer stored."),
    pager({ ...found, previous: found.previous?.toString() ?? null }, ["Earlier", "Later"]),
  ];
}

function exchange({ messages, told, gone }) {
  const said = (some) => some.length > 0 && list(some.map((row) => entry(row, { when: format.moment })));
  const asked = messages.findIndex((row) => row.role !== "user");
  const cut = asked < 0 ? messages.length : asked;
  const item = (row) => el("li.with-tools", {}, summaryOf(row, { extra: el("p.because", {}, el("code", {}, row.id)) }), rowTools(row));
  const memories = told.length + gone > 0 && el(
    "details.told",
    { open: true },
    el("summary", {}, `Told from memory: ${format.number(told.length + gone)}`),
    told.length > 0 && list(told.map(item)),
    gone > 0 && el("p.muted", {}, `${format.number(gone)} of them cannot be shown, having been forgotten or replaced by a replay since.`),
  );
  return el("section.exchange", {}, said(messages.slice(0, cut)), memories, said(messages.slice(cut)));
}
