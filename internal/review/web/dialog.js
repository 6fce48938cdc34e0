// A question in a modal dialog.

import { button, h } from "./dom.js";

/**
 * Resolves to whether the person agreed. Without a label for that, the dialog only tells.
 * @param {string} title
 * @param {string} agree
 * @param {...import("./dom.js").Child} children
 * @returns {Promise<boolean>}
 */
export function ask(title, agree, ...children) {
  const dialog = h("dialog", { "aria-label": title });
  const choices = h(
    "div",
    { class: "choices" },
    button(agree ? "Cancel" : "Close", () => dialog.close(), { autofocus: true }),
    agree && button(agree, () => dialog.close("agreed"), { class: "primary" }),
  );
  dialog.append(h("h2", {}, title), h("div", { class: "message" }, ...children), choices);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "agreed");
    });
  });
}
