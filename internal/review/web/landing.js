// The form above the preview of a commit. It commits the plan that was previewed, or nothing.

import { decide, update } from "./decisions.js";
import { blank, button, h } from "./dom.js";
import { nameOf } from "./phrases.js";
import { addressOf, currentRoute, go } from "./route.js";
import { sandboxName } from "./state.js";

export class CommitForm {
  /** The token of the preview that is shown, or "" while there is none. */
  #plan = "";
  #toFiles = h("input", { type: "radio", name: "to", onchange: () => this.#retarget() });
  #toBranch = h("input", { type: "radio", name: "to", onchange: () => this.#retarget() });
  #branch = h("input", { type: "text", "aria-label": "The branch's name", spellcheck: "false", oninput: () => this.#retarget() });
  #message = h("input", {
    type: "text",
    class: "wide",
    "aria-label": "The commit's message",
    placeholder: "Message (by default, from the steps)",
  });
  #submit = h("button", { class: "primary" });
  element = h(
    "form",
    { class: "commit" },
    h("label", {}, this.#toFiles, "To my files"),
    h("label", {}, this.#toBranch, "To a git branch"),
    this.#branch,
    this.#message,
    h(
      "span",
      { class: "controls" },
      button("Cancel", () => go("uncommitted")),
      this.#submit,
    ),
  );
  #pause = 0;

  /** @param {Route} route */
  constructor(route) {
    this.#toFiles.checked = route.arg === "";
    this.#toBranch.checked = route.arg !== "";
    this.#branch.value = route.arg;
    this.setPlan("");
    this.element.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#commit();
    });
  }

  /**
   * @param {string} plan
   * @returns {void}
   */
  setPlan(plan) {
    const toBranch = this.#toBranch.checked;
    // A preview of another target than the form's must not be committed.
    const current = currentRoute().arg === this.#target() && (!toBranch || this.#target() !== "");
    this.#plan = current ? plan : "";
    this.#branch.hidden = !toBranch;
    this.#message.hidden = !toBranch;
    this.#submit.disabled = this.#plan === "";
    this.#submit.textContent = toBranch ? "Commit to the branch" : "Commit to my files";
  }

  /** @returns {string} The chosen branch, or "" for the files. */
  #target() {
    return this.#toBranch.checked ? this.#branch.value.trim() : "";
  }

  /**
   * Previews the commit to the newly chosen target, once the typing pauses.
   * @returns {void}
   */
  #retarget() {
    if (this.#toBranch.checked && this.#branch.hidden && this.#branch.value === "")
      this.#branch.value = sandboxName(currentRoute().sandbox);
    this.setPlan("");
    clearTimeout(this.#pause);
    this.#pause = setTimeout(() => {
      if (!this.element.isConnected) return;
      history.replaceState(null, "", addressOf("landing", this.#target()));
      dispatchEvent(new HashChangeEvent("hashchange"));
    }, 250);
  }

  /** @returns {Promise<void>} */
  async #commit() {
    if (this.#plan === "") return;
    const branch = this.#target();
    const request = { plan: this.#plan, branch, message: branch && this.#message.value };
    if (await decide("commit", request, branch ? `Committed to the branch ${branch}.` : "Committed to your real files."))
      go("uncommitted");
  }
}

/**
 * Says that a commit would conflict, and offers the way out.
 * @param {Conflict[]} conflicts
 * @param {boolean} unresolved Whether the sandbox holds those conflicts already.
 * @returns {HTMLElement}
 */
export function drawRefusal(conflicts, unresolved) {
  return blank(
    unresolved ? "Conflicts are still open" : "You and the sandbox changed the same things",
    h(
      "ul",
      { class: "paths" },
      ...conflicts.map(({ path, reason }) => h("li", {}, h("code", {}, nameOf(path)), h("span", { class: "facts" }, reason))),
    ),
    h("p", {}, "Nothing was committed. Conflicts are resolved in the sandbox, so your real files stay as they are."),
    button("Resolve the conflicts", unresolved ? () => go("conflicts") : update, { class: "primary" }),
  );
}
