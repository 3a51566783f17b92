// The facts that go into the agent's system prompt.

import { read } from "./api.js";
import { el, empty, heading, load } from "./dom.js";
import { entry, list } from "./rows.js";

export function profile() {
  const body = el("div");
  const about = "What Hermes is told about this user when a private chat starts, weightiest first.";
  return { node: [heading("Profile", about), body], update: () => load(body, draw) };
}

async function draw() {
  const { rows } = await read("profile");
  if (rows.length) return list(rows.map((row) => entry(row)));
  return empty("The profile is empty", "It is built from pinned facts and lasting ones, such as preferences.");
}
