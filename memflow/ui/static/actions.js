// Making a change: once, with a notice of what it did and a way back.

import { change } from "./api.js";
import { button, toast } from "./dom.js";
import { changed, route } from "./route.js";

const NAME_CHARS = 60;
const running = new Set();
let clickHasActed = false;

/** After a change the next row moves under the pointer, where the rest of a double click would land. */
export function ignoreRepeatedClick(event) {
  if (event.detail < 2) clickHasActed = false;
  else if (clickHasActed) {
    event.preventDefault();
    event.stopPropagation();
  }
}

export const markActed = () => (clickHasActed = true);

/** How a notice names some rows: one by its first words, and more by their count. */
export function named(rows, noun = "fact") {
  if (rows.length > 1) return `${rows.length} ${noun}s`;
  const letters = [...rows[0].content];
  return letters.length ? `“${letters.slice(0, NAME_CHARS).join("")}${letters.length > NAME_CHARS ? "…" : ""}”` : `the ${noun}`;
}

/** Say what was done, with the answer's warning and its Undo. */
export function report(done, { undo, warning }) {
  const { user, workspace } = route(); // the notice outlasts a switch to another workspace
  const back = undo && button("Undo", () => act(undo.name, { user, workspace, ...undo.values }, `Undone: ${done}`));
  toast(done, { warning, action: back });
}

/** A change that needs no dialog. Gives whether it worked. */
export async function act(name, values, done) {
  const request = JSON.stringify([name, values]);
  markActed();
  if (running.has(request)) return false;
  running.add(request);
  try {
    report(done, await change(name, values));
  } catch (error) {
    toast("", { warning: error.message });
    return false;
  } finally {
    running.delete(request);
  }
  changed();
  return true;
}

const amend = (rows, details, verb) => act("amend", { id: rows.map((row) => row.id), ...details }, `${verb} ${named(rows)}`);

export const pin = (rows, pinned) => amend(rows, { pinned }, pinned ? "Pinned" : "Unpinned");

const areInstructions = (rows) => rows.every((row) => row.category === "instruction");

/** They end now and stay as history, under Past facts. */
export function endButton(rows, key = "end") {
  const [label, verb] = areInstructions(rows) ? ["Revoke", "Revoked"] : ["Expire", "Expired"];
  return button(label, () => amend(rows, { expires: "now" }, verb), { kind: "danger", key });
}
