// The frame: tabs, scope and theme, and keeping the view and the detail pane in step with the URL.

import { choices, readChoices } from "./api.js";
import { detail } from "./detail.js";
import { button, byKey, el, failure, fill, load, select } from "./dom.js";
import * as format from "./format.js";
import { health } from "./health.js";
import { onKey } from "./keys.js";
import { entities, instructions, rejected, upcoming } from "./knowledge.js";
import { memories } from "./memories.js";
import { prompt } from "./prompt.js";
import { ranked } from "./reasons.js";
import { replay } from "./replay.js";
import { go, href, route, viewHref } from "./route.js";
import { timeline } from "./timeline.js";
import { trash } from "./trash.js";

const VIEWS = new Map(Object.entries({ memories, prompt, instructions, upcoming, entities, timeline, rejected, replay, trash, health }));
const WATCH_MS = 3000;
const THEMES = ["auto", "light", "dark"];
const [tabs, scope, main, pane] = ["tabs", "scope", "view", "detail"].map((id) => document.getElementById(id));
const content = el("div.stack");

let theme = localStorage.getItem("theme") ?? "auto";
let shown = {}; // the view on screen, its filters, and the id that is open

function drawFrame(name) {
  const tab = (one) =>
    el("a", { href: viewHref(one), "data-key": one, "aria-current": one === name && "page" }, format.capital(one));
  fill(tabs, [...VIEWS.keys()].filter((one) => one !== "health" || choices.user === "owner").map(tab));
  const { user = choices.user, workspace = choices.workspace } = route();
  const workspacesOf = (who) => choices.users.find((one) => one.user === who)?.workspaces ?? [];
  const enter = (who, where) => (location.hash = viewHref(name, { user: who, workspace: where }));
  const picker = (label, names, value, choose) => {
    const options = [...new Set([...names, value])].map((one) => [one, one]);
    const attributes = { "aria-label": label, "data-key": label, onchange: (event) => choose(event.target.value) };
    return el("label", {}, el("span.muted", {}, label), select(options, value, attributes));
  };
  const switchUser = (who) => enter(who, workspacesOf(who).includes(workspace) ? workspace : workspacesOf(who)[0]);
  const nextTheme = () => {
    theme = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
    localStorage.setItem("theme", theme);
    drawFrame(name);
  };
  document.documentElement.dataset.theme = theme;
  fill(
    scope,
    picker("User", choices.users.map((one) => one.user), user, switchUser),
    picker("Workspace", workspacesOf(user), workspace, (where) => enter(user, where)),
    button(format.capital(theme), nextTheme, { kind: "theme", key: "theme", "aria-label": `Theme: ${theme}` }),
  );
}

function render(afterChange) {
  const { id, view: asked, cursor } = route();
  const name = VIEWS.has(asked) ? asked : "memories";
  const before = shown;
  shown = { name, id, cursor, filters: href({ id: "" }), view: name === before.name ? before.view : VIEWS.get(name)() };
  drawFrame(name);
  if (name !== before.name) {
    document.title = `${format.capital(name)} · memflow`;
    ranked.clear();
    fill(main, el(`div.page.${name}`, {}, shown.view.node));
  }
  if (cursor !== before.cursor) main.scrollTo(0, 0);
  const stale = afterChange || shown.filters !== before.filters;
  const updated = stale && shown.view.update();
  const hadFocus = pane.contains(document.activeElement);
  pane.hidden = !id;
  for (const row of main.querySelectorAll("[data-id]")) row.ariaCurrent = row.dataset.id === id ? "true" : null;
  if (id && (stale || id !== before.id)) {
    drawDetail(id, updated, id !== before.id);
  } else if (!id && before.id) {
    content.replaceChildren(); // it may hold what has just been forgotten
    if (hadFocus || document.activeElement === document.body) (byKey(main, before.id) ?? main).focus();
  }
}

function drawDetail(id, updated, isNew) {
  if (isNew) {
    pane.scrollTo(0, 0);
    pane.focus();
  }
  // After the list, which knows the rank.
  load(content, () => Promise.resolve(updated).then(() => detail(id)));
}

/** Memory also changes behind the page, as in an import. New users join the pickers, and an empty view fills. */
async function watch() {
  const before = { ...choices };
  const differs = (key) => JSON.stringify(before[key]) !== JSON.stringify(choices[key]);
  // If the server is gone, the next thing that the user asks for says so.
  if (!document.hidden) await Promise.allSettled([readChoices()]);
  if (differs("users")) drawFrame(shown.name);
  if (differs("progress") && (main.querySelector(".empty") || shown.name === "replay")) shown.view.update();
  setTimeout(watch, WATCH_MS);
}

async function start() {
  try {
    await readChoices();
  } catch (error) {
    return fill(main, el("div.page", {}, failure(error, start)));
  }
  pane.append(button("×", () => go({ id: "" }), { kind: "close", "aria-label": "Close" }), content);
  addEventListener("hashchange", () => render(false));
  addEventListener("memorychange", () => render(true));
  addEventListener("keydown", onKey);
  render(false);
  setTimeout(watch, WATCH_MS);
}

start();
