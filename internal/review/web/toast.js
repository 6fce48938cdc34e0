// Messages that say what a decision did, or why it failed.

import { failureOf } from "./api.js";
import { button, byId, h } from "./dom.js";

const KEPT_TOASTS = 2;

/**
 * Shows a message. It stays until it is closed, or newer ones push it out.
 * @param {string} text
 * @param {{notes?: string[], failed?: boolean, takeBack?: () => unknown}} [options]
 * @returns {void}
 */
export function toast(text, { notes = [], failed = false, takeBack } = {}) {
  const close = () => {
    if (element.contains(document.activeElement)) byId("pane").focus({ preventScroll: true });
    element.remove();
  };
  const undo = () => {
    close();
    takeBack?.();
  };
  const element = h(
    "div",
    { class: `toast ${failed ? "failed" : ""}`, role: failed ? "alert" : "status" },
    h("div", { class: "message" }, h("p", {}, text), ...notes.map((note) => h("p", { class: "facts" }, note))),
    takeBack && button("Take back", undo, { class: "take-back" }),
    button("×", close, { class: "quiet", "aria-label": "Close the message" }),
  );
  const toasts = byId("toasts");
  toasts.append(element);
  while (toasts.children.length > KEPT_TOASTS) toasts.firstElementChild?.remove();
}

/**
 * @param {unknown} error
 * @returns {void}
 */
export function report(error) {
  toast(failureOf(error).message, { failed: true });
}

/**
 * Reports the failure of a call that nobody asked for. A daemon or a sandbox that has
 * gone is said elsewhere on the page, and once is enough for any other cause.
 * @param {unknown} error
 * @returns {void}
 */
export function reportInBackground(error) {
  const { kind, message } = failureOf(error);
  if (["no_owner", "closed", "unreachable", "not_found"].includes(kind)) return;
  if (!byId("toasts").textContent?.includes(message)) report(error);
}

/**
 * Takes back the newest decision whose message is still there.
 * @returns {void}
 */
export function takeBackLast() {
  [...byId("toasts").querySelectorAll("button")].findLast((control) => control.matches(".take-back"))?.click();
}
