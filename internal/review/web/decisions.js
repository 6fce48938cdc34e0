// What a person can decide. Each decision says what it did and offers to take it back.

import { call, failureOf } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count, nameOf, statusLetter, storyOf } from "./phrases.js";
import { currentRoute, go } from "./route.js";
import { announce, isInPlace, sandboxName, state } from "./state.js";
import { report, toast } from "./toast.js";

const LISTED_FILES = 10;

/** A second click on a button must not act on what the first has changed. */
let busy = false;

/**
 * Makes a call that changes files, and then has the page read everything again.
 * @param {"keep" | "drop" | "take" | "undo" | "restore" | "update" | "commit" | "resolve"} name
 * @param {object} request
 * @param {string} said What it did, if it succeeds.
 * @param {(error: unknown) => unknown} [onFailure]
 * @returns {Promise<Done | null>}
 */
export async function decide(name, request, said, onFailure = report) {
  if (busy) return null;
  const { sandbox } = currentRoute();
  /** @type {string[]} */
  const notes = [];
  busy = true;
  document.body.classList.add("busy");
  try {
    const done = await call(name, { sandbox, ...request }, notes);
    const takeBack = () => decide("undo", { sandbox, rev: String(done.number) }, `Took back checkpoint ${done.number}.`);
    if (done.take_back) toast(said, { notes: [...notes, `To take it back, run in the project: ${done.take_back}`] });
    else if (done.number === undefined) toast("There was nothing to change.", { notes });
    else toast(said, { notes, takeBack });
    return done;
  } catch (error) {
    onFailure(error);
    return null;
  } finally {
    busy = false;
    document.body.classList.remove("busy");
    announce("decided");
  }
}

/**
 * @param {Scope} scope
 * @param {Change} change
 * @returns {Seen}
 */
function seenFile(scope, change) {
  return { scope, paths: change.paths, ids: change.id };
}

/**
 * Lands a file, or one hunk of it, in the source; or drops it from the sandbox.
 * @param {"keep" | "drop"} verb
 * @param {Scope} scope
 * @param {Change} change
 * @param {Hunk} [hunk]
 * @returns {Promise<Done | null>}
 */
export function keepOrDrop(verb, scope, change, hunk) {
  const what = `${hunk ? "a hunk of " : ""}${nameOf(change.name)}`;
  const from = isInPlace() ? "your real files" : "the sandbox";
  const said = verb === "keep" ? `Kept ${what}: it is committed to your real files.` : `Dropped ${what} from ${from}.`;
  return decide(verb, hunk ? { hunk: hunk.id } : { seen: seenFile(scope, change) }, said);
}

/**
 * Merges another sandbox's changes to a file into this one's.
 * @param {Scope} scope
 * @param {Change} change
 * @returns {Promise<Done | null>}
 */
export function take(scope, change) {
  const other = sandboxName(scope.against ?? "");
  const request = { seen: seenFile(scope, change) };
  const said = `Took ${nameOf(change.name)} from ${other}.`;
  return decide("take", request, said, async (error) => {
    if (failureOf(error).conflicts.length === 0) return report(error);
    const text = `Both sandboxes changed the same lines of ${nameOf(change.name)}. Nothing has been changed yet.`;
    if (await ask("The two attempts conflict", `Let ${other} win`, h("p", {}, text)))
      decide("take", { ...request, force: true }, said);
  });
}

/**
 * Reverses the step or the turn that is shown.
 * @param {Seen} seen
 * @param {string} label
 * @returns {Promise<Done | null>}
 */
export function undo(seen, label) {
  return decide("undo", { rev: seen.scope.of, turn: seen.scope.turn, seen }, `Undid ${label}.`);
}

/**
 * Puts a checkpoint's files back, after showing what that takes away.
 * @param {string} rev
 * @returns {Promise<void>}
 */
export async function restore(rev) {
  const scope = { sandbox: currentRoute().sandbox, from: rev };
  const listing = await call("changes", { scope }).catch(report);
  if (!listing) return;
  const { changes, folds, ids } = listing;
  const lines = [
    ...changes.slice(0, LISTED_FILES).map((change) => h("li", {}, statusLetter(change), nameOf(change.name))),
    changes.length > LISTED_FILES && h("li", {}, `and ${count(changes.length - LISTED_FILES, "more file")}`),
    ...folds.map((fold) => h("li", {}, `${nameOf(fold.path) || "ignored files"}: ${storyOf(fold)}`)),
  ];
  const where = isInPlace() ? "your real files" : "the sandbox";
  const differs = changes.length + folds.length > 0;
  const text = differs
    ? `These later changes leave ${where}. They are saved first, so you can take this back.`
    : "The files are the same as then.";
  if (!(await ask(`Restore checkpoint ${rev}?`, "Restore", h("p", {}, text), h("ul", { class: "paths" }, ...lines)))) return;
  await decide("restore", { rev, force: isInPlace(), seen: { scope, ids } }, `Restored checkpoint ${rev} in ${where}.`);
}

/**
 * Merges the source's newer changes into the sandbox, and shows any conflicts.
 * @returns {Promise<void>}
 */
export async function update() {
  const done = await decide("update", {}, "Brought your own changes into the sandbox.");
  if (done?.conflicts?.length) go("conflicts");
}

/**
 * Marks all that has happened so far as reviewed.
 * @param {Seen} seen
 * @returns {Promise<void>}
 */
export async function finishReview(seen) {
  const { sandbox } = seen.scope;
  const before = state.marks.reviewed;
  const takeBack = () =>
    call("marks", { sandbox, reviewed: before ?? 0 })
      .catch(report)
      .finally(() => announce("decided"));
  try {
    const { reviewed } = await call("finish", seen);
    toast(`Marked as reviewed up to checkpoint ${reviewed}.`, { takeBack });
    if (currentRoute().kind === "since") go("since", reviewed ?? 0);
  } catch (error) {
    report(error);
  }
  announce("decided");
}
