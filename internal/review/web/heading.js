// The heading of the diff: what is compared, and what can be decided about all of it.

import { finishReview, restore, undo } from "./decisions.js";
import { button, byId, h, refill } from "./dom.js";
import { count, labelOf, lineCounts, nameOf } from "./phrases.js";
import { addressOf, go } from "./route.js";
import { isInPlace, sandboxName, state } from "./state.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {{title: string, facts?: Child[], detail?: Child[], controls?: Child[]}} Heading */

/**
 * @param {Route} route
 * @param {Seen | null} seen
 * @returns {Heading}
 */
function ofStep(route, seen) {
  const c = state.history.checkpoints.get(Number(route.arg));
  if (!c) return { title: `Checkpoint ${route.arg}` };
  const label = labelOf(c);
  const ms = c.duration_ms ?? 0;
  const duration = ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
  return {
    title: label.charAt(0).toUpperCase() + label.slice(1) + (c.kind === "step" ? "" : ` · ${c.kind}`),
    facts: [
      c.outcome && h("span", { class: c.failed ? "deleted" : "" }, `${c.outcome} after ${duration}`),
      c.environment && c.environment !== "host" && `in ${c.environment}`,
      new Date(c.time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
      !!c.turn && h("a", { href: addressOf("turn", c.turn) }, `turn ${c.turn}`),
      c.overlaps && "ran beside another step, so it may hold that one's changes",
      c.kind === "commit" && "these changes were made to your real files",
    ],
    detail: [
      c.message && c.message !== c.typed && h("p", {}, c.message),
      c.typed && h("code", {}, c.typed),
      c.outside &&
        h(
          "p",
          { class: "deleted" },
          `It also wrote outside the project, which cannot be undone: ${c.outside.map(nameOf).join(", ")}`,
        ),
    ],
    controls: [
      !c.given_up && button("Restore to here…", () => restore(route.arg)),
      seen && c.number > 0 && button(`Undo ${label}`, () => undo(seen, label)),
    ],
  };
}

/**
 * @param {Route} route
 * @param {Seen | null} seen
 * @returns {Heading}
 */
function ofTurn(route, seen) {
  const turn = state.history.turns.get(Number(route.arg));
  return {
    title: `Turn ${route.arg}`,
    facts: [turn?.agent, turn && count(turn.steps, "step")],
    detail: [turn?.prompt && h("p", {}, turn.prompt)],
    controls: [seen && button(`Undo turn ${route.arg}`, () => undo(seen, `turn ${route.arg}`))],
  };
}

/**
 * @param {Route} route
 * @param {Seen | null} seen
 * @returns {Heading}
 */
function headingOf(route, seen) {
  if (route.sandbox === "") return { title: "Review" };
  const name = sandboxName(route.sandbox);
  const controls = [
    seen && button("Mark as reviewed", () => finishReview(seen)),
    seen && button("Commit…", () => go("landing"), { class: "primary" }),
  ];
  switch (route.kind) {
    case "step":
      return ofStep(route, seen);
    case "turn":
      return ofTurn(route, seen);
    case "since":
      return { title: "Since the last review", facts: [`from checkpoint ${route.arg} of ${name}`], controls };
    case "against":
      return {
        title: `Compared with ${sandboxName(route.arg)}`,
        facts: [`red is ${sandboxName(route.arg)}’s, green is ${name}’s`],
      };
    case "landing":
      return {
        title: "Commit",
        facts: [route.arg ? `exactly what the branch ${route.arg} gains` : "exactly what changes in your real files"],
      };
    case "conflicts":
      return { title: "Conflicts", facts: [`between ${name} and your real files`] };
    default:
      return { title: "All uncommitted", facts: [isInPlace() ? `${name} records your real files` : `in ${name}`], controls };
  }
}

/**
 * @param {Change[]} changes
 * @returns {HTMLElement}
 */
function drawTotals(changes) {
  const added = changes.reduce((sum, change) => sum + (change.added ?? 0), 0);
  const deleted = changes.reduce((sum, change) => sum + (change.deleted ?? 0), 0);
  return h("span", {}, `${count(changes.length, "file")} `, lineCounts(added, deleted));
}

const parts = {
  title: h("h1", {}),
  facts: h("p", { class: "facts" }),
  controls: h("div", { class: "controls" }),
  detail: h("div", { class: "detail" }),
};

/** The place of the commit form, which is not drawn again while a person fills it in. */
export const formPlace = h("div", { class: "form-place" });

/**
 * @param {Route} route
 * @param {import("./pane.js").DiffPane | null} pane
 * @returns {void}
 */
export function drawHeading(route, pane) {
  const seen = pane?.listing ? pane.seen() : null;
  const { title, facts = [], detail = [], controls = [] } = headingOf(route, seen);
  const totals = pane !== null && pane.cards.length > 0 && drawTotals(pane.cards.map((card) => card.change));
  if (!parts.title.isConnected)
    byId("heading").replaceChildren(
      h("div", { class: "titles" }, parts.title, parts.facts),
      parts.controls,
      parts.detail,
      formPlace,
    );
  document.title = `${title} · ${sandboxName(route.sandbox)} · snapfs`;
  refill(parts.title, title);
  refill(parts.facts, ...[totals, ...facts].filter(Boolean).flatMap((fact, i) => [i > 0 && " · ", fact]));
  refill(parts.controls, ...controls);
  refill(parts.detail, ...detail);
  parts.detail.tabIndex = parts.detail.scrollHeight > parts.detail.clientHeight ? 0 : -1;
}
