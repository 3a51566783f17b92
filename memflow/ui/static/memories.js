// The first view: browse by kind and category, or search.

import { choices, read } from "./api.js";
import { choosable } from "./choosing.js";
import { el, empty, fill, load, segments, select } from "./dom.js";
import { addButton } from "./editor.js";
import * as format from "./format.js";
import { ranked, summary, usesMeaning } from "./reasons.js";
import { nothingYet } from "./nothing.js";
import { changed, go, keep, kept, route } from "./route.js";
import { KINDS, pager, summaryOf } from "./rows.js";

export function memories() {
  const box = el("input", {
    type: "search",
    id: "query",
    placeholder: "Search (press /)",
    "aria-label": "Search memory",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    maxlength: 2000,
    oninput: () => query && !box.value && submit(),
  });
  let query = "";
  const submit = (event) => {
    event?.preventDefault();
    const typed = box.value.trim();
    if (typed === query) changed();
    else go({ typed: typed && keep({ query: typed }), cursor: "", id: "" });
  };
  const form = el("form.search", { role: "search", onsubmit: submit }, box, el("button.primary", {}, "Search"), addButton("Add a memory"));
  const [tools, results] = [el("div.tools"), el("div")];
  return {
    node: [el("h1.unseen", {}, "Memories"), form, tools, results],
    update() {
      const asked = kept()?.query ?? "";
      if (asked !== query) box.value = query = asked;
      fill(tools, filters(query));
      return load(results, () => (query ? search(query) : browse()));
    },
  };
}

function filters(query) {
  const { kind = "", category = "", history, pinned } = route();
  const set = (changes) => go({ ...changes, cursor: "" });
  const toggle = (name, label, checked, implied) => {
    const onchange = ({ target }) => set(target.checked ? { [name]: "true", ...implied } : { [name]: "" });
    const box = el("input", { type: "checkbox", checked: Boolean(checked), "data-key": name, onchange });
    return el("label.check", {}, box, label);
  };
  const categories = [["", "Any category"], ...choices.categories.map((one) => [one, format.capital(one)])];
  return [
    // Only facts have a category or a pin, so each choice clears what would contradict it.
    segments("Kind", KINDS, kind, (one) => set({ kind: one, ...(one === "fact" ? {} : { category: "", pinned: "" }) })),
    select(categories, category, {
      "aria-label": "Category",
      "data-key": "category",
      onchange: ({ target }) => set({ category: target.value, kind: target.value ? "fact" : kind }),
    }),
    !query && toggle("pinned", "Pinned", pinned, { kind: "fact" }),
    toggle("history", "Past facts", history),
  ];
}

async function browse() {
  const { kind, category, history, pinned, cursor } = route();
  ranked.clear();
  const found = await read("list", { kind, category, history, pinned, cursor });
  if (found.rows.length) return [choosable(found.rows), pager(found)];
  if (kind || category || pinned || cursor) {
    return [empty("Nothing here", "No memory in this workspace passes these filters."), pager(found)];
  }
  return nothingYet("No memories yet", "Chat with Hermes, add one above, or bring your history with `memflow import PATH`.");
}

async function search(q) {
  const { kind, category, history } = route();
  const { rows } = await read("search", { q, kind, category, history });
  ranked.clear();
  rows.forEach((row, n) => ranked.set(row.id, { row, rank: n + 1 }));
  if (!rows.length) return nothingYet("Nothing matches", "Try other words, fewer filters or another workspace.");
  const how = rows.some(usesMeaning) ? "best first" : "best first, by keyword alone";
  return [
    el("p.muted.count", { role: "status" }, `${format.count(rows.length, "result")}, ${how}`),
    choosable(rows, { draw: (row) => summaryOf(row, { extra: summary(row, rows[0].score) }) }),
  ];
}
