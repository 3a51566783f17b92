// The forms that add a fact, edit one, and file several.

import { endButton, markActed, named, report } from "./actions.js";
import { change, choices, read } from "./api.js";
import { field, open, suggesting } from "./dialogs.js";
import { button, el, select, toast } from "./dom.js";
import * as format from "./format.js";
import { isEditable } from "./rows.js";

const DAYS = ["event_date", "event_end", "valid_from", "valid_until", "recurs"];
const LISTS = ["cues", "entities"];
const RULES = ["FREQ=DAILY", "FREQ=WEEKLY;BYDAY=TH", "FREQ=MONTHLY;BYMONTHDAY=1", "FREQ=YEARLY"];
const PLANNED = [["", "Not known"], ["true", "A plan"], ["false", "Something that happened"]];
const UNCHANGED = "*";

/** Open a form once what it needs has been read. */
async function after(reading, ask) {
  markActed();
  try {
    const found = await reading;
    if (!document.querySelector("dialog[open]")) ask(found);
  } catch (error) {
    toast("", { warning: error.message });
  }
}

const categories = () => choices.categories.map((category) => [category, format.capital(category)]);
const projectsIn = (filing) => [["", "None: it holds in all"], ...filing.projects.map(({ key, name }) => [key, name])];

/** Gives the form's body, and a function that reads the fields which the user has changed. */
function form(fact, filing) {
  const day = (value) => el("input", { type: "date", max: "9998-12-31", value });
  const lines = (items = []) => el("textarea", { rows: 2, dir: "auto", placeholder: "One on each line" }, items.join("\n"));
  const [topic, topics] = suggesting(filing.topics, { value: fact.topic });
  const [recurs, rules] = suggesting(RULES, { value: fact.recurs, placeholder: RULES[1] });
  const projects = new Map([...projectsIn(filing), ...(fact.project_id ? [[fact.project_id, fact.project]] : [])]);
  const inputs = {
    content: el("textarea", { rows: 3, required: true, dir: "auto" }, fact.content),
    category: select(categories(), fact.category ?? "general"),
    topic,
    project: select([...projects], fact.project_id ?? ""),
    importance: el("input", { type: "number", min: 0, max: 1, step: "any", required: true, value: fact.importance ?? 0.5, disabled: fact.pinned }),
    tags: el("input", { value: fact.tags?.join(", "), placeholder: "Separated by commas" }),
    expires: day(fact.expires_at && format.inputDate(fact.expires_at)),
    ...Object.fromEntries(DAYS.map((name) => [name, name === "recurs" ? recurs : day(fact[name])])),
    planned: select(PLANNED, String(fact.planned ?? "")),
    entities: lines(fact.entities),
    cues: lines(fact.cues),
  };
  const initial = new Map(Object.values(inputs).map((input) => [input, input.value]));
  const touched = (name) => inputs[name].value !== initial.get(inputs[name]);
  if (fact.event_end && fact.event_end === fact.event_date) {
    const lastDayFollows = () => (inputs.event_end.value = inputs.event_date.value);
    inputs.event_date.addEventListener("input", lastDayFollows);
    inputs.event_end.addEventListener("input", () => inputs.event_date.removeEventListener("input", lastDayFollows));
  }
  const hasDays = DAYS.some((name) => fact[name]);
  const checkDays = el("p.notice", { hidden: true }, "The wording has changed. If its days have too, change them below.");
  const oninput = () => (checkDays.hidden = !hasDays || !touched("content") || DAYS.some(touched));
  const fold = (title, isOpen, ...fields) => el("details", { open: isOpen }, el("summary", {}, title), el("div.fields", {}, fields));
  const body = el(
    "div.fields",
    { oninput },
    field("Wording", inputs.content),
    checkDays,
    fold(
      "When",
      hasDays,
      field("Its days are those of", inputs.planned),
      [field("First day", inputs.event_date), field("Last day", inputs.event_end)],
      [field("Holds from", inputs.valid_from), field("Holds until", inputs.valid_until), field("Recurs", recurs, rules)],
    ),
    [field("Category", inputs.category), field("Topic", topic, topics), field("Project", inputs.project)],
    [field("Importance, 0 to 1", inputs.importance), field("Tags", inputs.tags), field("Expires after", inputs.expires)],
    [field("Entities", inputs.entities), field("Cues: when it matters", inputs.cues)],
  );
  const value = (name) => (LISTS.includes(name) ? inputs[name].value.split("\n").map((line) => line.trim()).filter(Boolean) : inputs[name].value);
  // Only what was touched: the importance shown includes use, and saving it would count that twice.
  return [body, () => Object.fromEntries(Object.keys(inputs).filter(touched).map((name) => [name, value(name)]))];
}

/** The saved fact is shown beside the view, unless `show` is false. */
export function editDialog(id, { show = true } = {}) {
  const ask = ([{ memory }, filing]) => {
    const [body, changes] = form(memory, filing);
    body.append(el("p.muted", {}, "A new wording keeps the old one as history."));
    open("Edit this fact", body, el("button.primary", {}, "Save"), async () => {
      const saved = await change("edit", { id, ...changes() });
      report(`Saved ${named([saved.memory])}`, saved);
      return { id: show ? saved.memory.id : "" };
    });
  };
  return after(Promise.all([read("memory", { id }), read("filing")]), ask);
}

/** `given` holds the category, topic or project_id that the view stands for. */
export function addButton(label, given = {}) {
  const ask = (filing) => {
    const [body, changes] = form(given, filing);
    open(label, body, el("button.primary", {}, "Add"), async () => {
      const fact = { category: given.category, topic: given.topic, project: given.project_id, ...changes() };
      const stored = await change("add", fact);
      report(`${stored.status === "exists" ? "Memory already holds" : "Added"} ${named([fact])}`, stored);
      return { cursor: "" };
    });
  };
  return button(label, () => after(read("filing"), ask));
}

export function fileDialog(facts) {
  const ask = (filing) => {
    const [topic, topics] = suggesting(filing.topics, { placeholder: "Leave as it is" });
    const [category, project] = [categories(), projectsIn(filing)].map((options) => select([[UNCHANGED, "Leave as it is"], ...options], UNCHANGED));
    const body = el("div.fields", {}, field("Topic", topic, topics), field("Category", category), field("Project", project));
    open(`File ${format.count(facts.length, "fact")}`, body, el("button.primary", {}, "Save"), async () => {
      const given = Object.entries({ topic: topic.value.trim() || UNCHANGED, category: category.value, project: project.value });
      const details = Object.fromEntries(given.filter(([, value]) => value !== UNCHANGED));
      report(`Filed ${named(facts)}`, await change("amend", { id: facts.map((fact) => fact.id), ...details }));
    });
  };
  return after(read("filing"), ask);
}

/** Edit, and Revoke or Expire, beside a row. */
export function rowTools(row) {
  const edit = button("Edit", () => editDialog(row.id, { show: false }), { key: `edit ${row.id}` });
  return isEditable(row) && el("div.row-tools", {}, edit, endButton([row], `end ${row.id}`));
}
