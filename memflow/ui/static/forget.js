// Forgetting: the preview that the command gives too, and what is left afterwards.

import { act } from "./actions.js";
import { change, read } from "./api.js";
import { open } from "./dialogs.js";
import { button, closeToast, el, load, prose, toast } from "./dom.js";
import * as format from "./format.js";
import { dropKept } from "./route.js";
import { meta, text } from "./rows.js";

const BEFORE = {
  erased: "Erased with it",
  trimmed: "Trimmed, to read like this",
  spared: "Kept, though drawn from the same words",
  reopenable: "Left closed, with nothing in their place",
};
const SUBJECT_CHARS = 600;
const PAGE = 10; // mentions

const card = (row, ...more) => el("div.card", {}, meta(row), text(row), more);

function group(name, title, { count, rows }, tools = () => null) {
  if (!count) return null;
  return el(
    `section.${name}`,
    {},
    el("h3", {}, title, el("span.aside", {}, format.number(count))),
    rows.map((row) => card(row, tools(row))),
    count > rows.length && el("p.muted", {}, `And ${format.number(count - rows.length)} more in other workspaces.`),
  );
}

const scrolling = (label, ...children) => el("div.stack.preview", { tabindex: 0, role: "group", "aria-label": label }, children);

const notices = (found) => found.notices.map((notice) => el("div.notice", {}, el("p", {}, prose(notice))));

/** Each has a box of its own, so that nothing goes unseen. `chosen` is kept up to date. */
function mentionsToChoose({ count, rows }, chosen, onchange) {
  if (!count) return null;
  const box = (row) => {
    const toggle = ({ target }) => {
      chosen[target.checked ? "add" : "delete"](row.id);
      onchange();
    };
    return el("label.check", {}, el("input", { type: "checkbox", onchange: toggle }), "Put this in the trash");
  };
  let shown = 0;
  const showMore = () => {
    more.before(...rows.slice(shown, (shown += PAGE)).map((row) => card(row, box(row))));
    more.textContent = `Show more (${format.number(count - shown)} left)`;
    more.hidden = shown >= count;
  };
  const more = button("Show more", showMore);
  const title = el("h3", {}, "These may mention it, and stay unless you choose them", el("span.aside", {}, format.number(count)));
  const section = el("section.mentions", {}, title, more);
  showMore();
  return section;
}

export function forgetDialog(memories) {
  const ids = memories.map((memory) => memory.id);
  const confirm = el("button.destroy", { disabled: true }, "Forget for good"); // until the preview is on screen
  const [totals, effects] = [el("p.totals"), el("div.stack", {}, el("p.muted", {}, "Working out what goes with it…"))];
  const chosen = new Set();
  let found;
  const count = () => {
    const [erased, trimmed, left] = [found.erased.count, found.trimmed.count, found.mentions.count - chosen.size].map(format.number);
    const trashed = chosen.size ? `${format.number(chosen.size)} to the trash, ` : "";
    totals.textContent = `With it: ${erased} erased, ${trimmed} trimmed, ${trashed}${left} left that may mention it.`;
  };
  const subject = (memory) => {
    const content = memory.content.slice(0, SUBJECT_CHARS);
    return card({ ...memory, pieces: null, content, partial: memory.partial || content !== memory.content });
  };
  const body = [scrolling("Preview", el("div", {}, memories.map(subject)), effects), totals];
  open(`Forget ${ids.length > 1 ? `these ${ids.length}` : "this"}? It cannot be undone.`, body, confirm, () => forget(ids, chosen, found.seen));
  load(effects, async () => {
    found = await read("preview", { id: ids.join(",") });
    confirm.disabled = false;
    count();
    const groups = Object.entries(BEFORE).map(([name, title]) => group(name, title, found[name]));
    const parts = [...notices(found), ...groups, mentionsToChoose(found.mentions, chosen, count)];
    return parts.some(Boolean) ? parts : el("p.muted", {}, "Nothing else goes with it.");
  });
}

async function forget(id, chosen, seen) {
  const done = await change("forget", { id, mentions: [...chosen], seen });
  dropKept(); // an earlier search may spell it out
  closeToast(); // and so may a notice
  const counts = { erased: done.deleted, trimmed: done.trimmed, "in the trash": done.trashed };
  const said = Object.entries(counts).filter(([, ids]) => ids.length);
  const outcome = `Forgotten: ${said.map(([how, ids]) => `${format.number(ids.length)} ${how}`).join(", ")}.`;
  if (done.mentions.count || done.reopenable.count || done.notices.length) leftDialog(id, outcome, done);
  else toast(outcome);
  return { id: "" };
}

function leftDialog(id, outcome, done) {
  const reopen = (row) => {
    const onclick = async () => {
      if (await act("reopen", { id: row.id }, "It is current again.")) control.replaceWith(el("p.muted", {}, "It is current again."));
    };
    const control = button("Reopen", onclick);
    return control;
  };
  const chosen = new Set();
  const confirm = done.mentions.count > 0 && el("button.destroy", { disabled: true }, "Put these in the trash");
  const left = [
    notices(done),
    done.judging && el("p.muted", {}, "The LLM is looking for sentences that still tell it. Those go to the trash."),
    mentionsToChoose(done.mentions, chosen, () => (confirm.disabled = !chosen.size)),
    group("reopenable", "These stay closed, with nothing in their place", done.reopenable, reopen),
  ];
  open(outcome, scrolling("What is left", left), confirm, () => forget(id, chosen), "Done");
}
