// The keyboard's shortcuts.

import { ask } from "./dialog.js";
import { byId, h } from "./dom.js";
import { go } from "./route.js";
import { isInSight } from "./scroll.js";
import { takeBackLast } from "./toast.js";
import { closePanels, currentPane, refreshView } from "./view.js";

/** @typedef {import("./file.js").FileCard} FileCard */

/** @returns {FileCard | undefined} */
function focusedCard() {
  return currentPane()?.cards.find((card) => card.element.contains(document.activeElement));
}

/**
 * Returns the file that a key acts on. If the person has scrolled away from the focus,
 * there is none, and the focus comes back into sight.
 * @returns {FileCard | undefined}
 */
function chosenCard() {
  const focused = document.activeElement;
  const card = focusedCard();
  if (!card || !focused || isInSight(focused)) return card;
  focused.scrollIntoView({ block: "center" });
  return undefined;
}

/**
 * Moves to the next or the previous file. From elsewhere, it starts at the one in sight.
 * @param {1 | -1} step
 * @returns {void}
 */
function moveByFile(step) {
  const pane = currentPane();
  const card = focusedCard();
  (card ? pane?.cards[pane.cards.indexOf(card) + step] : pane?.cardInSight())?.focus();
}

/**
 * Moves to the next or the previous row of a kind, and at a file's end to its neighbour.
 * @param {1 | -1} step
 * @param {boolean} byHunk
 * @returns {void}
 */
function moveByRow(step, byHunk) {
  const card = focusedCard();
  const chunks = card?.isOpen() ? card.text?.chunks : undefined;
  const rows = chunks?.rows ?? [];
  const from = chunks?.focusedRow() ?? -1;
  for (let i = from + step; i >= 0 && i < rows.length; i += step) {
    if (byHunk && rows[i]?.kind !== "hunk") continue;
    chunks?.focus(i, true);
    return;
  }
  if (step < 0 && from >= 0) card?.focus();
  else moveByFile(step);
}

/**
 * Moves to a list, and in a narrow window opens its panel.
 * @param {string} panel
 * @param {string} id
 * @returns {void}
 */
function moveToPanel(panel, id) {
  const opener = document.querySelector(`[data-panel=${panel}]`);
  if (opener instanceof HTMLElement && !byId(panel).checkVisibility()) opener.click();
  byId(id).focus();
}

/** @returns {void} */
function moveToDiff() {
  closePanels();
  byId("pane").focus();
}

/** @type {Map<string, [string, () => unknown]>} */
const KEYS = new Map([
  ["j", ["Next hunk", () => moveByRow(1, true)]],
  ["k", ["Previous hunk", () => moveByRow(-1, true)]],
  ["n", ["Next file", () => moveByFile(1)]],
  ["p", ["Previous file", () => moveByFile(-1)]],
  ["y", ["Keep the chosen hunk or file", () => chosenCard()?.decide("keep")]],
  ["x", ["Drop the chosen hunk or file", () => chosenCard()?.decide("drop")]],
  ["v", ["Mark the file as viewed", () => chosenCard()?.toggleViewed()]],
  ["u", ["Take the last decision back", takeBackLast]],
  ["r", ["Show the newer changes", refreshView]],
  ["c", ["Preview a commit", () => go("landing")]],
  ["s", ["Side by side, or unified", () => byId("layout").click()]],
  ["t", ["Go to the timeline", () => moveToPanel("history", "timeline")]],
  ["f", ["Go to the files", () => moveToPanel("files", "tree")]],
  ["/", ["Filter the files", () => moveToPanel("files", "filter")]],
  ["d", ["Go to the diff", moveToDiff]],
  ["?", ["Show these keys", showKeys]],
]);

/** @returns {void} */
export function showKeys() {
  const rows = [...KEYS].map(([key, [what]]) => [key, what]);
  rows.splice(4, 0, ["↓ ↑", "Next or previous line"], ["Enter", "A line's step and a comment; unfold"]);
  ask(
    "Keys",
    "",
    h("dl", { class: "keys" }, ...rows.flatMap(([key, what]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, what)])),
  );
}

/**
 * @param {KeyboardEvent} event
 * @returns {(() => unknown) | undefined}
 */
function actionOf({ key, target, repeat }) {
  if (!(target instanceof Element) || target.closest("dialog, textarea, input:not([type=radio])")) return undefined;
  if (key === "Escape") return moveToDiff;
  if (key === "Enter" && target.matches("[data-row]")) return () => focusedCard()?.text?.openFocused();
  if (key === "ArrowDown" && focusedCard()) return () => moveByRow(1, false);
  if (key === "ArrowUp" && focusedCard()) return () => moveByRow(-1, false);
  // A key that is held down must not decide one change after another.
  if (repeat && "yxu".includes(key)) return undefined;
  return KEYS.get(key)?.[1];
}

addEventListener("keydown", (event) => {
  const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
});
