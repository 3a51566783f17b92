// A list whose rows can be ticked, and changed together.

import { endButton, pin } from "./actions.js";
import { button, el, fill } from "./dom.js";
import { fileDialog } from "./editor.js";
import { forgetDialog } from "./forget.js";
import { href } from "./route.js";
import { isEditable, list, summaryOf } from "./rows.js";

// Ticks outlast a redraw, so that the same rows can be pinned and then filed. They do not outlast the list.
let ticked = { list: "", ids: new Set() };

/** `draw` gives what is beside a row's box, `title` groups the rows, and `more` adds buttons for the chosen facts. */
export function choosable(rows, { draw = summaryOf, title = () => "", more = () => null } = {}) {
  if (ticked.list !== href({ id: "" })) ticked = { list: href({ id: "" }), ids: new Set() };
  const { ids } = ticked;
  const [bar, boxes] = [el("div.tools.chosen"), new Map()];
  let last;

  const tick = (some, checked) => {
    for (const row of some) ids[checked ? "add" : "delete"](row.id);
    for (const [row, box] of boxes) box.checked = ids.has(row.id);
    const chosen = rows.filter((row) => ids.has(row.id));
    const all = el("input", { type: "checkbox", "data-key": "all", "aria-label": "Select all", onchange: () => tick(rows, all.checked) });
    all.checked = chosen.length === rows.length;
    all.indeterminate = chosen.length > 0 && !all.checked;
    fill(bar, el("label.check", {}, all, chosen.length ? `${chosen.length} selected` : "Select all"), chosen.length > 0 && tools(chosen, more));
  };
  const item = (row) => {
    const onclick = ({ shiftKey, target }) => {
      const drawn = [...boxes.keys()];
      const ends = [drawn.indexOf(shiftKey && last ? last : row), drawn.indexOf(row)];
      tick(drawn.slice(Math.min(...ends), Math.max(...ends) + 1), target.checked);
      last = row;
    };
    boxes.set(row, el("input", { type: "checkbox", "data-key": `tick ${row.id}`, "aria-label": `Select: ${row.content.slice(0, 60)}`, onclick }));
    return el("li.choice", {}, el("label", {}, boxes.get(row)), el("div.with-tools", {}, draw(row)));
  };
  const group = ([name, some]) => el("section", {}, name && el("h2", { dir: "auto" }, name), list(some.map(item)));
  const groups = [...Map.groupBy(rows, title)].map(group);
  tick([], false);
  return el("div", {}, bar, el("div.stack", {}, groups));
}

/** Only a current fact can be changed. Anything can be forgotten. */
function tools(chosen, more) {
  const facts = chosen.filter(isEditable);
  const arePinned = facts.every((fact) => fact.pinned);
  return [
    facts.length > 0 && [
      button(arePinned ? "Unpin" : "Pin", () => pin(facts, !arePinned), { key: "pin all" }),
      button("File under…", () => fileDialog(facts)),
      more(facts),
      endButton(facts, "end all"),
    ],
    button("Forget…", () => forgetDialog(chosen), { kind: "danger", key: "forget all" }),
  ];
}
