// Shows what the address names, in the main part of the page.

import { call, failureOf } from "./api.js";
import { drawConflicts } from "./conflicts.js";
import { blank, button, byId, fill, h } from "./dom.js";
import { drawHeading, formPlace } from "./heading.js";
import { CommitForm, drawRefusal } from "./landing.js";
import { DiffPane } from "./pane.js";
import { currentRoute, scopeOf } from "./route.js";
import { on } from "./state.js";
import { FileTree } from "./tree.js";

/** @type {DiffPane | null} */
let pane = null;
/** @type {CommitForm | null} */
let form = null;
/** Counts the showings, so that only the newest one reaches the page. */
let showings = 0;

const tree = new FileTree((name) => {
  closePanels();
  pane?.openFile(name);
});

/** @returns {DiffPane | null} */
export function currentPane() {
  return pane;
}

/**
 * Closes the panel that covers the diff in a narrow window.
 * @returns {void}
 */
export function closePanels() {
  delete document.body.dataset.open;
  for (const control of document.querySelectorAll("[data-panel]")) control.ariaExpanded = "false";
}

/** @returns {void} */
function drawSurroundings() {
  drawHeading(currentRoute(), pane);
  tree.show(pane?.cards.map((card) => card.change) ?? []);
}

/**
 * Shows something else in place of a diff.
 * @param {...HTMLElement} elements
 * @returns {void}
 */
function showInstead(...elements) {
  pane?.close();
  pane = null;
  fill(byId("pane"), ...elements);
  drawSurroundings();
}

/**
 * @param {Route} route
 * @param {number} showing
 * @returns {Promise<void>}
 */
async function showPreview(route, showing) {
  /** @type {string[]} */
  const notes = [];
  const { plan } = await call("preview", { sandbox: route.sandbox, branch: route.arg }, notes);
  if (showing !== showings) return;
  pane?.close();
  pane = new DiffPane(route, { sandbox: route.sandbox, plan }, drawSurroundings);
  pane.warnings = notes;
  await pane.load();
  const { changes = [], folds = [] } = pane?.listing ?? {};
  if (showing === showings) form?.setPlan(changes.length + folds.length > 0 ? plan : "");
}

/**
 * @param {Route} route
 * @param {unknown} error
 * @returns {Promise<HTMLElement>}
 */
async function drawFailure(route, error) {
  const { conflicts, message } = failureOf(error);
  if (route.kind === "landing" && route.arg === "" && conflicts.length > 0) {
    const status = await call("status", { sandbox: route.sandbox }).catch(() => null);
    return drawRefusal(conflicts, (status?.conflicts.length ?? 0) > 0);
  }
  const title = route.kind === "landing" ? "This cannot be committed" : "This cannot be shown";
  return blank(title, h("p", { class: "failure", role: "alert" }, message), button("Try again", refreshView));
}

/**
 * Reads what the route names again. Files that have not changed stay where they are.
 * @returns {Promise<void>}
 */
export async function refreshView() {
  const route = currentRoute();
  const showing = ++showings;
  form?.setPlan("");
  try {
    if (route.sandbox === "") {
      const how = h(
        "p",
        {},
        "Start an agent with ",
        h("code", {}, "snapfs agent claude"),
        ", or a command with ",
        h("code", {}, "snapfs run"),
        ". Its work appears here.",
      );
      showInstead(blank("This project has no sandbox yet", how));
    } else if (route.kind === "landing") {
      await showPreview(route, showing);
    } else if (route.kind === "conflicts") {
      const files = await drawConflicts(route.sandbox);
      if (showing === showings) showInstead(...files);
    } else {
      pane ??= new DiffPane(route, scopeOf(route), drawSurroundings);
      await pane.load();
    }
  } catch (error) {
    const failure = await drawFailure(route, error);
    if (showing === showings) showInstead(failure);
  }
}

/**
 * Shows the route from its start.
 * @returns {Promise<void>}
 */
export function showView() {
  const route = currentRoute();
  if (route.kind !== "landing" || !form) {
    form = route.kind === "landing" ? new CommitForm(route) : null;
    fill(formPlace, form?.element);
  }
  closePanels();
  showInstead(h("p", { class: "notice loading", role: "status" }, "Loading…"));
  return refreshView();
}

byId("pane").addEventListener("scroll", () => tree.select(pane?.cardInSight()?.change.name ?? ""));
on(["sandboxes", "history"], () => drawHeading(currentRoute(), pane));
on(["sandboxes", "status", "marks"], () => pane?.redraw(false));
on(["comments", "split"], () => pane?.redraw(true));
