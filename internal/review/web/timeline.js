// The timeline: a sandbox's checkpoints, newest first, with steps under their turns.

import { oneAtATime } from "./api.js";
import { byId, h } from "./dom.js";
import { readSizes } from "./history.js";
import { VirtualList } from "./list.js";
import { count, sizeOf, when } from "./phrases.js";
import { currentRoute, go } from "./route.js";
import { on, state } from "./state.js";
import { reportInBackground } from "./toast.js";

/**
 * A checkpoint's row, or the heading of its turn.
 * @typedef {{key: string, checkpoint: Checkpoint, heading: boolean}} Entry
 */

/** @returns {Entry[]} */
function entries() {
  const list = [];
  let headed = 0;
  for (const checkpoint of [...state.history.checkpoints.values()].sort((a, b) => b.number - a.number)) {
    // Turns can interleave, so one turn may get several headings.
    if (checkpoint.turn && checkpoint.turn !== headed) {
      headed = checkpoint.turn;
      const newest = (state.history.turns.get(headed)?.last ?? 0) <= checkpoint.number;
      list.push({ key: newest ? `turn ${headed}` : `turn ${headed} at ${checkpoint.number}`, checkpoint, heading: true });
    }
    list.push({ key: `step ${checkpoint.number}`, checkpoint, heading: false });
  }
  return list;
}

/**
 * @param {number} number
 * @returns {HTMLElement}
 */
function drawTurn(number) {
  const turn = state.history.turns.get(number);
  return h(
    "div",
    { class: "entry turn", role: "option", title: turn?.prompt },
    h("div", { class: "what" }, turn?.prompt || `Turn ${number}`),
    h("div", { class: "facts" }, turn && `Turn ${number} · ${turn.agent} · ${count(turn.steps, "step")}`),
  );
}

/**
 * @param {Checkpoint} c
 * @returns {HTMLElement}
 */
function drawCheckpoint(c) {
  const look = c.failed ? "failed" : c.kind;
  return h(
    "div",
    { class: `entry ${c.turn ? "in-turn" : ""}`, role: "option", title: c.title },
    h("span", { class: `dot ${look}` }),
    h("div", { class: c.called || c.title === c.typed ? "what typed" : "what" }, c.title),
    h("time", {}, when(c.time)),
    h(
      "div",
      { class: "facts" },
      `#${c.number}`,
      c.called && ` · ${c.called}`,
      c.outcome && " · ",
      c.outcome && h("span", { class: c.failed ? "deleted" : "" }, c.outcome),
      c.summary && c.kind !== "create" && ` · ${sizeOf(c.summary)}`,
      c.tags?.length ? ` · ${c.tags.join(", ")}` : "",
    ),
  );
}

/** @type {Set<Checkpoint>} Those whose size was asked for. */
const asked = new Set();
/** @type {Entry[]} */
let inSight = [];

const readSizesInSight = oneAtATime(async () => {
  const unsized = inSight.map((entry) => entry.checkpoint).find((c) => !c.summary && !asked.has(c));
  if (!unsized) return;
  asked.add(unsized);
  await readSizes(unsized.number).catch(reportInBackground);
}, 50);

/** @type {VirtualList<Entry>} */
const list = new VirtualList(byId("timeline"), {
  rowHeight: 46,
  draw: ({ checkpoint, heading }) => (heading ? drawTurn(checkpoint.turn ?? 0) : drawCheckpoint(checkpoint)),
  open: ({ checkpoint, heading }) => (heading ? go("turn", checkpoint.turn) : go("step", checkpoint.number)),
  shown: (items) => {
    inSight = items;
    readSizesInSight();
  },
});

/**
 * Marks the row of what the page shows.
 * @returns {void}
 */
export function selectInTimeline() {
  const { kind, arg } = currentRoute();
  list.select(`${kind} ${arg}`);
}

on(["history"], () => list.set(entries()));
