// Why a search result ranks where it does: each signal's part in its score.

import { el } from "./dom.js";
import * as format from "./format.js";

const MEANINGS = {
  words: "has the query's rarer words",
  "share of the words": "has much of the query",
  "more words": "has several words of the query",
  "most words": "has about as much of the query as any row",
  "rare words": "has a word of the query that few rows have",
  fragments: "has a character, a compound or a date of the query",
  "pieces of words": "has a part of a word, as in a compound or a typo",
  "cue words": "has a cue that the query nearly spells out",
  "entity words": "has a word of the query among its entities",
  "topic words": "has a word of the query in its topic",
  "name by chance": "shares only a name, which the query may use as a plain word",
  "nearby words": "the messages around it have the words",
  "question's words": "answers a question that has the words",
  "session words": "its conversation has the words",
  meaning: "is close to the query in meaning",
  "nearest meaning": "is about as close as any row",
  "clear meaning": "is far closer in meaning than the rest",
  "cue meaning": "has a cue that is close in meaning",
  "words and meaning": "shared words explain a part of its closeness",
  typical: "is close to most rows, and so to any query",
  "meaning before": "the message before it is close in meaning",
  "session meaning": "its conversation is close in meaning",
  speaker: "was said by the person named",
  assistant: "was said by the assistant",
  "assistant asked for": "the query asks what the assistant said",
  "in period": "was said in the period named",
  "near period": "was said near the period named",
  "said then, and little else": "was said in the period, and the query asks little else",
  "on the day": "happens in the period named",
  "happens then, and little else": "happens in the period, and the query asks little else",
  report: "tells what the speaker did",
  asks: "has a question",
  "same question": "is the query itself, asked before",
  "opens session": "opens its conversation",
  short: "is short",
  long: "is long",
  document: "is a long paste",
  personal: "the query is about the user",
  "long query": "the query says much",
  "unknown words": "the query has words that no row has",
  extracted: "facts have been drawn from it",
  fact: "is a fact or a summary",
  summary: "is a summary",
  instruction: "is an instruction",
  "no cues": "has no cues",
  importance: "its importance",
  recent: "is among the newer facts",
  project: "belongs to this project, or to another",
  "source turn": "quotes a message that matches",
  "replaces a match": "replaces an outdated match",
  "same entity": "is about someone or something in other likely facts",
  "linked entity": "is reached from the best fact by its entities",
  "same topic": "is filed with other likely facts",
  "same session": "was said along with other likely facts",
  reranker: "the cross-encoder's opinion",
};
const FAMILIES = ["words", "meaning", "fact", "other"];

/** The results on screen by id, each with its rank, for the detail pane. */
export const ranked = new Map();

const parts = (row) => Object.entries(row.explain ?? {}).sort((a, b) => b[1] - a[1]);
const family = ([name, value]) => (value < 0 ? "against" : (FAMILIES.find((one) => name.includes(one)) ?? "other"));

export const usesMeaning = (row) => parts(row).some(([name]) => name.includes("meaning"));

/** A bar as long as the score, split among the signals that raised it, and the largest parts by name. */
export function summary(row, best) {
  const gains = parts(row).filter(([, value]) => value > 0);
  gains.sort((a, b) => FAMILIES.indexOf(family(a)) - FAMILIES.indexOf(family(b)));
  const gained = gains.reduce((sum, [, value]) => sum + value, 0);
  const unit = row.score > 0 ? (100 * row.score) / best / gained : 0;
  const bar = gains.map((part) => el(`i.by-${family(part)}`, { style: { width: `${unit * part[1]}%` } }));
  const largest = parts(row).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const named = largest
    .slice(0, 3)
    .map((part) => el("span", {}, el(`i.dot.by-${family(part)}`), `${part[0]} ${format.signed(part[1])}`));
  const score = el("b", { title: "Score" }, format.digits(row.score));
  return el("div.reasons", {}, score, el("span.bar", {}, bar), el("span.parts", {}, named));
}

export function breakdown(id) {
  if (!ranked.has(id)) return null;
  const { row, rank } = ranked.get(id);
  const most = Math.max(...parts(row).map(([, value]) => Math.abs(value)));
  const line = (part) => {
    const bar = el(`i.by-${family(part)}`, { style: { width: `${(100 * Math.abs(part[1])) / most}%` } });
    return el(
      "tr",
      {},
      el("th", { scope: "row" }, part[0]),
      el("td.muted.meaning", {}, MEANINGS[part[0]]),
      el("td.share", {}, el("span.bar", {}, bar)),
      el("td.value", {}, format.signed(part[1])),
    );
  };
  const title = el("h2", {}, `Why it ranks #${rank}`, el("span.aside", {}, `score ${format.digits(row.score)}`));
  return el("section.why", {}, title, el("table", {}, el("tbody", {}, parts(row).map(line))));
}
