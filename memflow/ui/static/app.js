// The frame: tabs, scope and theme, and keeping the view and the detail pane in step with the URL.

import { ignoreRepeatedClick } from "./actions.js";
import { choices, readChoices } from "./api.js";
import { chats } from "./chats.js";
import { detail } from "./detail.js";
import { button, byKey, el, failure, fill, load, select } from "./dom.js";
import * as format from "./format.js";
import { health } from "./health.js";
import { onKey } from "./keys.js";
import { instructions, rejected, upcoming } from "./knowledge.js";
import { memories } from "./memories.js";
import { prompt } from "./prompt.js";
import { ranked } from "./reasons.js";
import { replay } from "./replay.js";
import { go, href, route, viewHref } from "./route.js";
import { entities, projects, topics } from "./subjects.js";
import { timeline } from "./timeline.js";
import { trash } from "./trash.js";

// Each tab's views, by their names in the URL. A tab opens on its first.
const TABS = {
  Memories: { memories, timeline },
  Topics: { topics, projects },
  Entities: { entities },
  Instructions: { instructions },
  Upcoming: { upcoming },
  Prompt: { prompt, chats },
  Review: { rejected, replay },
  Trash: { trash },
  Health: { health },
};
const VIEWS = new Map(Object.values(TABS).flatMap(Object.entries));
const LABELS = { memories: "List", prompt: "Next chat", chats: "Past chats" };
const WATCH_MS = 3000;
const THEMES = ["auto", "light", "dark"];
const [tabs, scope, main, pane] = ["tabs", "scope", "view", "detail"].map((id) => document.getElementById(id));
const content = el("div.stack");
const subtabs = el("nav.subtabs", { "aria-label": "Views of this tab" });

let theme = localStorage.getItem("theme") ?? "auto";
let shown = {}; // the view on screen, its filters, and the id that is open

const viewLink = (view, label, isCurrent) => el("a", { href: viewHref(view), "data-key": view, "aria-current": isCurrent && "page" }, label);

function drawFrame(name) {
  const tab = ([label, views]) => viewLink(Object.keys(views)[0], label, name in views);
  fill(tabs, Object.entries(TABS).filter(([label]) => label !== "Health" || choices.user === "owner").map(tab));
  const siblings = Object.keys(Object.values(TABS).find((views) => name in views));
  fill(subtabs, siblings.length > 1 && siblings.map((view) => viewLink(view, LABELS[view] ?? format.capital(view), view === name)));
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
    fill(main, el(`div.page.${name}`, {}, subtabs, shown.view.node));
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
  if (differs("progress") && (main.querySelector(".empty") || shown.name in TABS.Review)) shown.view.update();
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
  addEventListener("click", ignoreRepeatedClick, { capture: true });
  render(false);
  setTimeout(watch, WATCH_MS);
}

start();
