// Messages that say what a decision did, or why it failed.

import { failureOf } from "./api.js";
import { button, byId, h } from "./dom.js";

const KEPT_TOASTS = 2;

/**
 * Shows a message. It stays until it is closed or newer ones push it out, or until
 * `takeBack` resolves to something true.
 * @param {string} text
 * @param {{notes?: string[], failed?: boolean, takeBack?: () => Promise<unknown>}} [options]
 * @returns {void}
 */
export function toast(text, { notes = [], failed = false, takeBack } = {}) {
  const close = () => {
    if (element.contains(document.activeElement)) byId("pane").focus({ preventScroll: true });
    element.remove();
  };
  const undo = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    if (await takeBack?.()) close();
    element.ariaBusy = null;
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
  // One that is being taken back does not count: it goes by itself, or is needed again.
  for (const older of [...toasts.children].filter((other) => !other.ariaBusy).slice(0, -KEPT_TOASTS)) older.remove();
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
 * Takes back the newest decision whose message is still there. If that one has no way
 * back, nothing happens. A failure is no decision.
 * @returns {void}
 */
export function takeBackLast() {
  const newest = [...byId("toasts").children].findLast((message) => !message.matches(".failed"));
  const control = newest?.querySelector(".take-back");
  if (control instanceof HTMLElement) control.click();
}
