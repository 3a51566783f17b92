// The trash: what a model, the agent or another machine took, and why.

import { act, named } from "./actions.js";
import { change, read } from "./api.js";
import { open } from "./dialogs.js";
import { button, el, empty, heading, load, toast } from "./dom.js";
import * as format from "./format.js";
import { dropKept, route } from "./route.js";
import { list, pager, text } from "./rows.js";

export function trash() {
  const body = el("div.stack");
  const about = "No prompt, search or export has this. It can be restored for seven days, and is then erased.";
  return { node: [heading("Trash", about), body], update: () => load(body, draw) };
}

async function draw() {
  const found = await read("trash", { cursor: route().cursor });
  if (!found.total) return empty("The trash is empty", "What the agent or the LLM forgets for you waits here.");
  const tools = el(
    "div.actions",
    {},
    button("Restore all", () => act("restore", { all: true }, "Everything is back.")),
    button("Empty the trash…", () => emptyDialog(found)),
  );
  return [tools, list(found.rows.map(item)), pager(found)];
}

function item(row) {
  const restore = () => act("restore", { id: row.id }, `Restored ${named([row])} with all that went with it.`);
  const kind = row.kind === "turn" ? "message" : row.kind;
  const meta = el(
    "div.meta",
    {},
    el("span.badge", {}, row.partial ? `part of a ${kind}` : kind),
    el("span.muted", {}, row.why),
    el("time.muted", { datetime: row.erased_at }, `Erased on ${format.date(row.erased_at)}`),
  );
  const control = button("Restore", restore, { key: `restore ${row.id}` });
  return el("li", {}, el("div.card", {}, meta, text({ content: row.content }), el("div.tools", {}, control)));
}

function emptyDialog({ total, seen }) {
  const body = el("p", {}, `This erases the text of ${format.count(total, "row")} from the disk.`);
  open("Empty the trash? It cannot be undone.", body, el("button.destroy", {}, "Erase for good"), async () => {
    await change("empty", { seen });
    dropKept();
    toast("The trash is empty.");
    return { cursor: "" };
  });
}
