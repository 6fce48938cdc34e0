// Reads files' contents. Files that come into sight together share one call.

import { call, Failure } from "./api.js";

const MOST_IN_CALL = 8;

/** @typedef {{scope: Scope, changes: Change[], answer: Promise<Content[]>}} Batch */

/** @type {Batch | null} The call that is still taking files. */
let open = null;

/**
 * @param {Scope} scope
 * @returns {Batch}
 */
function newBatch(scope) {
  /** @type {Change[]} */
  const changes = [];
  const answer = Promise.resolve().then(() => {
    if (open?.changes === changes) open = null;
    return call("contents", { scope, paths: changes.flatMap((change) => change.paths) });
  });
  return { scope, changes, answer };
}

/**
 * Returns a file's diff as it is now, which may be newer than the list that named it.
 * @param {Scope} scope
 * @param {Change} change
 * @returns {Promise<Content>}
 */
export async function readContent(scope, change) {
  if (!open || open.scope !== scope || open.changes.length === MOST_IN_CALL) open = newBatch(scope);
  open.changes.push(change);
  const named = (await open.answer).filter((content) => content.change.name === change.name);
  const found = named.find((content) => content.change.id === change.id) ?? named[0];
  if (!found) throw new Failure({ kind: "conflict", message: "this file no longer differs" });
  return found;
}
