// Puts numbers, names and times into words.

import { h } from "./dom.js";

/**
 * @param {number} n
 * @param {string} noun
 * @returns {string} As "1 file" or "2,000 files".
 */
export function count(n, noun) {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

/**
 * Returns a path for showing, on one line.
 * @param {RawText} path
 * @returns {string}
 */
export function nameOf(path) {
  if (typeof path === "string") return path.replaceAll("\n", "␊");
  return nameOf(new TextDecoder().decode(Uint8Array.from(atob(path.base64), (c) => c.charCodeAt(0))));
}

const CLOCK = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/**
 * @param {string} time
 * @returns {string} The time of day for today, and else the date.
 */
export function when(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? CLOCK : DAY).format(date);
}

/**
 * @param {Counts} counts
 * @returns {string} As "2 added, 1 deleted".
 */
function countsOf(counts) {
  /** @type {(keyof Counts)[]} */
  const statuses = ["added", "modified", "renamed", "deleted"];
  return statuses
    .filter((status) => counts[status] > 0)
    .map((status) => `${counts[status].toLocaleString("en")} ${status}`)
    .join(", ");
}

/**
 * @param {Fold} fold
 * @returns {string} What happened in it: in git's words if there are any, and in files.
 */
export function storyOf(fold) {
  const said = fold.events?.map((event) => event.text).join("; ");
  return said ? `${said} (files: ${countsOf(fold)})` : countsOf(fold);
}

/**
 * @param {Summary} summary
 * @returns {string} The size of a checkpoint's changes, in a few words.
 */
export function sizeOf(summary) {
  const parts = [countsOf(summary)];
  if (summary.folds?.some((fold) => fold.git)) parts.push("git");
  if (summary.folds?.some((fold) => !fold.git)) parts.push("ignored files");
  return parts.filter(Boolean).join(", ") || "no changes";
}

/**
 * @param {Checkpoint} checkpoint
 * @returns {string} As "step 7" or "checkpoint 8".
 */
export function labelOf(checkpoint) {
  return `${checkpoint.kind === "step" ? "step" : "checkpoint"} ${checkpoint.number}`;
}

/**
 * @param {number} added
 * @param {number} deleted
 * @returns {HTMLElement} The numbers of added and deleted lines.
 */
export function lineCounts(added, deleted) {
  return h(
    "span",
    { class: "line-counts" },
    added > 0 && h("span", { class: "added" }, `+${added.toLocaleString("en")}`),
    deleted > 0 && h("span", { class: "deleted" }, `−${deleted.toLocaleString("en")}`),
  );
}

/**
 * @param {Change} change
 * @returns {HTMLElement} The letter that stands for its status.
 */
export function statusLetter(change) {
  const words = change.status.replace("_", " ");
  return h(
    "span",
    { class: `letter ${change.status}`, role: "img", "aria-label": words, title: words },
    words.charAt(0).toUpperCase(),
  );
}
