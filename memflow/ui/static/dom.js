// Building elements. Text only ever enters the page as textContent or a text node, never as markup.

/** `el("a.row.wide", {href, onclick}, ...children)`. Children that are false, null or "" are left out. */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    // Through the style object, because the content security policy forbids style attributes.
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...nodes(children));
  return node;
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter(Boolean)
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

/** Replace what a node holds. Focus moves to the new element with the same data-key, so a redraw keeps one's place. */
export function fill(node, ...children) {
  const focused = node.contains(document.activeElement) && node !== document.activeElement;
  const key = document.activeElement?.dataset.key;
  node.replaceChildren(...nodes(children));
  if (focused && !node.contains(document.activeElement)) {
    (byKey(node, key) ?? node.closest("[tabindex]"))?.focus({ preventScroll: true });
  }
}

export function byKey(node, key) {
  return key ? node.querySelector(`[data-key="${CSS.escape(key)}"]:not(:disabled)`) : null;
}

export function button(label, onclick, { kind = "plain", key = label, ...attributes } = {}) {
  return el(`button.${kind}`, { type: "button", "data-key": key, onclick, ...attributes }, label);
}

/** `options` are [value, label] pairs. */
export function select(options, value, attributes) {
  const choices = options.map(([one, label]) => el("option", { value: one, selected: one === value }, label));
  return el("select", attributes, choices);
}

/** A row of buttons of which one is pressed. */
export function segments(label, options, value, choose) {
  const one = ([option, name]) =>
    button(name, () => choose(option), { key: `${label} ${name}`, "aria-pressed": String(option === value) });
  return el("div.segments", { role: "group", "aria-label": label }, options.map(one));
}

export function heading(title, about, ...tools) {
  return el("header.heading", {}, el("div", {}, el("h1", {}, title), el("p.muted", {}, about)), tools);
}

/** memflow's own messages put commands in backticks. Not for memory text. */
export function prose(text) {
  return text.split("`").map((part, n) => (n % 2 ? el("code", {}, part) : part));
}

export function empty(title, advice, ...more) {
  return el("div.empty", {}, el("h2", {}, title), el("p.muted", {}, prose(advice)), more);
}

export function failure(error, retry) {
  const again = retry && button("Try again", retry);
  return el("div.notice.bad", { role: "alert" }, el("p", {}, prose(error.message)), again);
}

let toastTimer;

export const closeToast = () => document.getElementById("toast").replaceChildren();

/** One with a warning or an action stays until it is closed, or the next takes its place. */
export function toast(text, { warning, action } = {}) {
  const node = document.getElementById("toast");
  const stays = warning || action;
  const words = el("p", {}, el("bdi", {}, text), warning && el("span.warning", {}, prose(warning)));
  fill(node, words, action, stays && button("×", closeToast, { "aria-label": "Close the notice" }));
  clearTimeout(toastTimer);
  if (!stays) toastTimer = setTimeout(closeToast, 5000);
}

const latest = new WeakMap();

/** Fill a node from an async function. A slow answer never overwrites a later one, and a failure is shown. */
export async function load(node, draw) {
  const turn = Symbol();
  latest.set(node, turn);
  node.setAttribute("aria-busy", "true");
  const content = await draw().catch((error) => failure(error, () => load(node, draw)));
  if (latest.get(node) !== turn) return;
  node.removeAttribute("aria-busy");
  if (content) fill(node, content);
}
