// What several parts of the page know of the project, and how they hear of changes.

import { call } from "./api.js";
import { currentRoute } from "./route.js";

/**
 * "decided" follows a decision of the person's own. Each other topic says that the
 * field of that name has changed.
 * @typedef {"sandboxes" | "status" | "marks" | "comments" | "history" | "split" | "decided"} Topic
 */

export const state = {
  /** @type {Sandbox[] | null} */
  sandboxes: null,
  /** @type {Status | null} */
  status: null,
  /** @type {Marks} */
  marks: { viewed: {}, reviewed: null },
  /** @type {Remark[]} */
  comments: [],
  /** @type {{checkpoints: Map<number, Checkpoint>, turns: Map<number, Turn>}} */
  history: { checkpoints: new Map(), turns: new Map() },
  /** Whether diffs are side by side. */
  split: false,
};

const topics = new EventTarget();

/**
 * @param {Topic[]} names
 * @param {() => unknown} listener
 * @returns {void}
 */
export function on(names, listener) {
  for (const name of names) topics.addEventListener(name, () => listener());
}

/**
 * @param {Topic} name
 * @returns {void}
 */
export function announce(name) {
  topics.dispatchEvent(new Event(name));
}

/**
 * Forgets all that belongs to one sandbox.
 * @returns {void}
 */
export function forgetSandbox() {
  state.status = null;
  state.marks = { viewed: {}, reviewed: null };
  state.comments = [];
  state.history = { checkpoints: new Map(), turns: new Map() };
  announce("history");
}

/**
 * Reads one field again.
 * @param {"sandboxes" | "status" | "marks" | "comments"} name
 * @returns {Promise<void>}
 */
export async function reload(name) {
  const { sandbox } = currentRoute();
  const result = await call(name, name === "sandboxes" ? {} : { sandbox });
  if (sandbox !== currentRoute().sandbox || JSON.stringify(result) === JSON.stringify(state[name])) return;
  Object.assign(state, { [name]: result });
  announce(name);
}

/**
 * @param {string} id
 * @returns {string}
 */
export function sandboxName(id) {
  return state.sandboxes?.find((sandbox) => sandbox.id === id)?.name ?? "the sandbox";
}

/** @returns {boolean} Whether the present sandbox's files are the real ones. */
export function isInPlace() {
  return state.sandboxes?.find((sandbox) => sandbox.id === currentRoute().sandbox)?.strategy === "none";
}
