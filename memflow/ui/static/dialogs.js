// The two changes that need a second look: editing a fact, and forgetting.

import { change, choices, read } from "./api.js";
import { button, el, failure, fill, load, select, toast } from "./dom.js";
import * as format from "./format.js";
import { changed } from "./route.js";
import { meta, text } from "./rows.js";

/** A modal form. It stays open, with the error, if `act` fails. `act` gives the changes to the route. */
function open(title, body, confirm, act) {
  const errors = el("div");
  let busy = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      const place = await act();
      dialog.close();
      changed(place);
    } catch (error) {
      fill(errors, failure(error));
    }
    busy = false;
  };
  const footer = el("footer", {}, button("Cancel", () => dialog.close()), confirm);
  const form = el("form", { onsubmit }, el("h2", { id: "dialog-title" }, title), body, errors, footer);
  const dialog = el("dialog", { "aria-labelledby": "dialog-title", onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}

export function editDialog(memory) {
  const inputs = {
    content: el("textarea", { rows: 4, required: true, dir: "auto" }, memory.content),
    category: select(choices.categories.map((one) => [one, format.capital(one)]), memory.category),
    importance: el("input", { type: "number", min: 0, max: 1, step: "any", required: true, value: memory.importance }),
    tags: el("input", { value: memory.tags.join(", "), placeholder: "Separated by commas" }),
    expires: el("input", { type: "date", max: "9998-12-31", value: memory.expires_at && format.inputDate(memory.expires_at) }),
  };
  inputs.importance.disabled = memory.pinned; // a pin holds it at 1
  const initial = new Map(Object.values(inputs).map((input) => [input, input.value]));
  const field = (label, input) => el("label.field", {}, el("span", {}, label), input);
  const body = el(
    "div.fields",
    {},
    field("Wording", inputs.content),
    field("Category", inputs.category),
    field("Importance, 0 to 1", inputs.importance),
    field("Tags", inputs.tags),
    field("Expires after", inputs.expires),
    el("p.muted", {}, "A new wording keeps the old one as history."),
  );
  open("Edit this fact", body, el("button.primary", {}, "Save"), async () => {
    // Only what was touched: the importance shown includes use, and saving it would count that twice.
    const touched = Object.entries(inputs).filter(([, input]) => input.value !== initial.get(input));
    const values = Object.fromEntries(touched.map(([name, input]) => [name, input.value]));
    if (values.expires) values.expires = new Date(`${values.expires}T23:59:59`).toISOString();
    const saved = await change("edit", { id: memory.id, ...values });
    toast("Saved.");
    return { id: saved.memory.id };
  });
}

const EFFECTS = {
  erased: "Erased with it",
  trimmed: "Trimmed, to read like this",
  spared: "Kept, though drawn from the same words",
};

export function forgetDialog(memory) {
  const card = (row) => el("div.card", {}, meta(row), text(row));
  const effect = (name, { count, rows }) =>
    el(
      `section.${name}`,
      {},
      el("h3", {}, EFFECTS[name], el("span.aside", {}, format.number(count))),
      rows.map(card),
      count > rows.length && el("p.muted", {}, `And ${format.number(count - rows.length)} more.`),
    );
  const confirm = el("button.destroy", { disabled: true }, "Forget for good"); // until the preview is on screen
  const effects = el("div.stack", {}, el("p.muted", {}, "Working out what goes with it…"));
  const subject = card({ ...memory, pieces: null, content: memory.content.slice(0, 600), partial: memory.content.length > 600 });
  const body = el("div.stack.preview", { tabindex: 0, role: "group", "aria-label": "Preview" }, subject, effects);
  open("Forget this? It cannot be undone.", body, confirm, async () => {
    const { deleted } = await change("forget", { id: memory.id });
    toast(`Forgotten: ${deleted.length === 1 ? "1 memory" : `${format.number(deleted.length)} memories`}.`);
    return { id: "" };
  });
  load(effects, async () => {
    const found = Object.entries(await read("preview", { id: memory.id })).filter(([, { count }]) => count);
    confirm.disabled = false;
    return found.length ? found.map((one) => effect(...one)) : el("p.muted", {}, "Nothing else goes with it.");
  });
}
