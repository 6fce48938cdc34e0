// Viewed marks. A mark holds a change's id, so it lapses when the file changes again.

import { call } from "./api.js";
import { announce, state } from "./state.js";
import { report } from "./toast.js";

/**
 * Each view has marks of its own, since it shows other changes to the same file.
 * @param {Route} route
 * @param {Change} change
 * @returns {string}
 */
function keyOf(route, change) {
  return `${route.kind} ${route.arg}/${change.name}`;
}

/**
 * @param {Route} route
 * @param {Change} change
 * @returns {boolean}
 */
export function isViewed(route, change) {
  return state.marks.viewed[keyOf(route, change)] === change.id;
}

/**
 * @param {Route} route
 * @param {Change} change
 * @param {boolean} viewed
 * @returns {Promise<void>}
 */
export async function setViewed(route, change, viewed) {
  const key = keyOf(route, change);
  const { marks } = state;
  const before = marks.viewed[key] ?? "";
  marks.viewed[key] = viewed ? change.id : "";
  announce("marks");
  try {
    await call("marks", { sandbox: route.sandbox, viewed: { [key]: marks.viewed[key] } });
  } catch (error) {
    marks.viewed[key] = before;
    announce("marks");
    report(error);
  }
}
