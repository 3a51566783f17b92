// What the model will see: the briefing, and what a message would bring with it.

import { change, read } from "./api.js";
import { el, empty, heading, load, prose, select } from "./dom.js";
import * as format from "./format.js";
import { nothingYet } from "./nothing.js";
import { changed, go, keep, kept, route } from "./route.js";
import { link, list, meta, text } from "./rows.js";

export function prompt() {
  const field = (label, placeholder) => el("input", { "aria-label": label, placeholder, autocomplete: "off", dir: "auto" });
  const message = field("Message", "What might you say to Hermes?");
  const previous = field("The message before it", "The message before it, if this is a follow-up");
  const onsubmit = (event) => {
    event.preventDefault();
    const asked = { message: message.value.trim(), previous: previous.value.trim() };
    if (JSON.stringify(asked) === JSON.stringify(kept())) changed();
    else go({ typed: asked.message && keep(asked), id: "" });
  };
  const form = el("form.try", { onsubmit }, message, el("button.primary", {}, "Try"), previous);
  const [added, briefed] = [el("div.stack.added"), el("div.stack.briefing")];
  const where = el("div");
  let shown;
  return {
    node: [
      heading("Prompt", "What the model is told, word for word. Choose a line to see where it came from.", where),
      el(
        "div.halves",
        {},
        el("section", {}, el("h2", {}, "Try a message"), form, added),
        el("section", {}, el("h2", {}, "The briefing", el("span.aside", {}, "at the start of every private chat")), briefed),
      ),
    ],
    update() {
      const asked = kept() ?? { message: "", previous: "" };
      if (JSON.stringify(asked) !== shown) [message.value, previous.value] = [asked.message, asked.previous];
      shown = JSON.stringify(asked);
      return Promise.all([load(added, () => attempt(asked)), load(briefed, briefing), load(where, projectPicker)]);
    },
  };
}

const NO_PROJECT = "*";

/** A project's rules and open work lead its own briefing and no other. */
async function projectPicker() {
  const { projects, here } = await read("filing");
  if (!projects.length) return el("span");
  const options = [[NO_PROJECT, "No project"], ...projects.map(({ key, name }) => [key, name])];
  const picker = select(options, route().within ?? (here || NO_PROJECT), { "data-key": "within", onchange: ({ target }) => go({ within: target.value }) });
  return el("label.check", {}, el("span.muted", {}, "In project"), picker);
}

const because = (reasons) => reasons?.length > 0 && el("p.because", { dir: "auto" }, reasons.join(" "));

function line({ id, text: said, reasons }) {
  const words = el("p.said", { dir: "auto" }, said);
  return el("li", {}, id ? link(".row", id, words, because(reasons)) : el("div.row.rubric", {}, words));
}

async function briefing() {
  const { lines, tokens, budget, left_out: leftOut, left_out_total: total } = await read("briefing", { within: route().within });
  if (!budget) return empty("The briefing is off", "`briefing_max_tokens` is 0.");
  if (!lines.length && !total) {
    return nothingYet("The briefing is empty", "It holds instructions, plans, open work and lasting facts about the user.");
  }
  const more = total > leftOut.length && `, the first ${leftOut.length}`;
  return [
    list(lines.map(line)),
    el("p.muted", {}, `About ${format.number(tokens)} of ${format.count(budget, "token")}.`),
    total > 0 && el("details", {}, el("summary", {}, `${format.number(total)} did not fit`, more), list(leftOut.map(line))),
  ];
}

async function attempt(asked) {
  if (!asked.message) return el("p.muted", {}, "See what memory would add to it, and why. Nothing is stored.");
  const { lines, silence, misses } = await change("try", { ...asked, within: route().within });
  const miss = (row) => {
    const whyNot = el("span.badge.warn", {}, row.why_not);
    return el("li", {}, link(".row", row.id, meta(row, format.date, whyNot), text(row), because(row.reasons)));
  };
  return [
    silence ? el("div.notice", {}, el("p", {}, "Nothing would be added. ", prose(silence))) : list(lines.map(line)),
    misses.length > 0 && el("section.misses", {}, el("h3", {}, "Near misses"), list(misses.map(miss))),
  ];
}
