// Facts by what they are filed under: a topic, a project or an entity.

import { named, report } from "./actions.js";
import { change, read } from "./api.js";
import { choosable } from "./choosing.js";
import { field, open, suggesting } from "./dialogs.js";
import { button, el, empty, heading, load } from "./dom.js";
import { addButton } from "./editor.js";
import * as format from "./format.js";
import { nothingYet } from "./nothing.js";
import { changed, go, keep, kept, route, viewHref } from "./route.js";
import { list, openWork, pager } from "./rows.js";

/** The link to a subject's facts. Its name is memory text, so the URL holds only a key to it. */
export const subjectHref = (view, name) => viewHref(view, { typed: keep({ name }) });

const alsoCalled = (aliases = []) => aliases.length > 0 && el("span.muted", { dir: "auto" }, aliases.join(", "));

/** A view that lists its subjects, and has `page` draw the one that is chosen. */
function subjects(view, about, whenEmpty, page) {
  const box = el("input", { type: "search", "aria-label": "Find a name", placeholder: "Find a name", oninput: () => changed({ cursor: "", typed: "" }) });
  const body = el("div.stack.live");
  const entry = ({ name, key, aliases, facts }) =>
    el("li", {}, el("a.row.entity", { href: subjectHref(view, key) }, el("b", { dir: "auto" }, name), alsoCalled(aliases), el("span.aside", {}, format.count(facts, "fact"))));
  const index = async () => {
    const found = await read(view, { q: box.value, cursor: route().cursor });
    if (!found.total) return box.value ? empty("No name matches", "Try fewer letters.") : nothingYet(`No ${view}`, whenEmpty);
    return [list(found.subjects.map(entry)), pager(found, ["Previous", "Next"])];
  };
  return {
    node: [heading(format.capital(view), about, box), body],
    update: () => load(body, () => (kept()?.name === undefined ? index() : page(kept().name))),
  };
}

function facts(found, tools, more) {
  const back = button("← All", () => go({ typed: "", cursor: "", id: "" }));
  return [
    el("div.tools", {}, back, el("h2", {}, el("bdi", {}, found.name), alsoCalled(found.aliases)), tools),
    found.total ? choosable(found.rows, { more }) : empty("No facts", "No current fact is filed here."),
    pager(found, ["Previous", "Next"]),
  ];
}

/** A form that asks for one name. `act` is given it. */
function nameDialog({ title, label, help, confirm, offered = [] }, act) {
  const [input, options] = suggesting(offered, { required: true });
  const body = el("div.fields", {}, field(label, input, options), el("p.muted", {}, help));
  open(title, body, el("button.primary", {}, confirm), () => act(input.value.trim()));
}

export const topics = () =>
  subjects("topics", "Each fact is filed under one heading.", "They appear as facts are stored.", async (name) => {
    const [found, filing] = await Promise.all([read("topic", { name, cursor: route().cursor }), read("filing")]);
    const form = { title: "Rename this topic", label: "New name", help: "Give another topic's name to join the two.", confirm: "Rename", offered: filing.topics };
    const rename = async (topic) => {
      report(`Renamed “${name}” to “${topic}”`, await change("rename", { name, topic }));
      return { typed: keep({ name: topic }), cursor: "" };
    };
    return facts(found, name && [button("Rename…", () => nameDialog(form, rename)), addButton("Add a memory", { topic: name })]);
  });

export const projects = () =>
  subjects("projects", "What holds in one repository, and the work left open there.", "They appear once an agent has worked in a repository.", async (name) => {
    const found = await read("project", { name, cursor: route().cursor });
    const briefing = el("a.badge.entity", { href: viewHref("prompt", { within: name }) }, "Its briefing");
    return [facts(found, [addButton("Add a memory", { project_id: name, project: found.name }), briefing]), openWork(found.open)];
  });

export const entities = () =>
  subjects("entities", "The people, places and things that current facts are about.", "They appear once an LLM has drawn facts that name someone or something.", async (name) => {
    const found = await read("entity", { name, cursor: route().cursor });
    const related = found.related.map((other) => el("a.badge.entity", { href: subjectHref("entities", other) }, el("bdi", {}, other)));
    const merge = found.total > 0 && found.others.length > 0 && button("Merge…", () => mergeDialog(name, found));
    return [
      facts(found, merge, (chosen) => button("Split off…", () => splitDialog(name, chosen))),
      related.length > 0 && el("div.tools", {}, el("span.muted", {}, "Related"), related),
    ];
  });

function mergeDialog(name, found) {
  const help = "The other keeps its name, and gains this one as an alias. No fact's wording changes.";
  nameDialog({ title: "Merge two entities", label: "This is the same as", help, confirm: "Merge", offered: found.others }, async (into) => {
    const merged = await change("merge", { name, into });
    report(`Merged “${found.name}” into “${into}”`, merged);
    return { typed: keep({ name: merged.key }), cursor: "" };
  });
}

function splitDialog(name, chosen) {
  const help = "Tell a namesake apart in brackets, as in “Sam (plumber)”. No fact's wording changes.";
  nameDialog({ title: `Split off ${format.count(chosen.length, "fact")}`, label: "These are about", help, confirm: "Split" }, async (other) => {
    report(`Moved ${named(chosen)} to “${other}”`, await change("split", { name, id: chosen.map((fact) => fact.id), new_name: other }));
    return { typed: "", cursor: "" };
  });
}
