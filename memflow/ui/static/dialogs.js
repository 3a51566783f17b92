// Modal forms.

import { markActed } from "./actions.js";
import { button, el, failure, fill } from "./dom.js";
import { changed } from "./route.js";

/** A modal form. It stays open, with the error, if `act` fails. `act` gives the changes to the route. */
export function open(title, body, confirm, act, dismiss = "Cancel") {
  const errors = el("div");
  let busy = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    markActed();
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
  const footer = el("footer", {}, button(dismiss, () => dialog.close()), confirm);
  const form = el("form", { onsubmit }, el("h2", {}, title), body, errors, footer);
  const dialog = el("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}

export const field = (label, input, ...more) => el("label.field", {}, el("span", {}, label), input, more);

/** A text field that offers some values and takes any. Gives the field's input and its list. */
export function suggesting(values, attributes) {
  const id = crypto.randomUUID();
  const input = el("input", { list: id, autocomplete: "off", dir: "auto", ...attributes });
  return [input, el("datalist", { id }, values.map((value) => el("option", { value })))];
}
