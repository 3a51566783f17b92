// Shortcuts. Everything can also be reached with Tab, Enter and Space.

import { go, route, viewHref } from "./route.js";

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const { key, target } = event;
  const typing = target.matches("input:not([type=checkbox]), textarea, select");
  const step = { ArrowDown: 1, ArrowUp: -1, j: 1, k: -1 }[key];
  // Elsewhere the arrows keep their own job, such as scrolling the detail pane.
  const moves = key.startsWith("Arrow") ? target.matches("#view a.row, #query") : !typing;
  if (step && moves) move(target, step);
  else if (key === "/" && !typing) focusSearch();
  else if (key === "Escape" && !typing && route().id) go({ id: "" });
  else return;
  event.preventDefault();
}

function move(target, step) {
  const rows = [...document.querySelectorAll("#view a.row")];
  const here = rows.includes(target) || target.id === "query" ? target : rows.find((row) => row.ariaCurrent);
  const next = rows.indexOf(here) + step;
  (next < 0 ? document.getElementById("query") : rows[next])?.focus();
}

function focusSearch() {
  const focus = () => document.getElementById("query").focus();
  if (document.getElementById("query")?.offsetParent) return focus();
  addEventListener("hashchange", focus, { once: true });
  location.hash = viewHref("memories");
}
