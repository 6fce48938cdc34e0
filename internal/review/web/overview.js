// The parts of a diff that are not files: warnings, open comments and folded changes.

import { update } from "./decisions.js";
import { button, h } from "./dom.js";
import { count, nameOf, storyOf } from "./phrases.js";
import { drawRemark } from "./remarks.js";
import { addressOf } from "./route.js";
import { state } from "./state.js";

const NAMED_RISKS = 8;

/**
 * @param {Change[]} changes
 * @param {(name: string) => void} openFile
 * @returns {HTMLElement | false}
 */
export function drawRisks(changes, openFile) {
  const risky = changes.filter((change) => change.risk);
  return (
    risky.length > 0 &&
    h(
      "div",
      { class: "callout warning" },
      h("strong", {}, `${count(risky.length, "file")} can run code later`),
      ...risky.slice(0, NAMED_RISKS).map(({ name }) => button(nameOf(name), () => openFile(name), { class: "link" })),
      risky.length > NAMED_RISKS && `and ${risky.length - NAMED_RISKS} more`,
    )
  );
}

/**
 * Says what stands between the sandbox and a commit, and lists the open comments.
 * @param {Route} route
 * @param {boolean} commentsOpen
 * @returns {import("./dom.js").Child[]}
 */
export function drawPending(route, commentsOpen) {
  if (route.kind !== "uncommitted") return [];
  const conflicts = state.status?.conflicts.length ?? 0;
  const moved = conflicts === 0 && state.status?.source_moved;
  const problem = state.sandboxes?.find((sandbox) => sandbox.id === route.sandbox)?.problem;
  const remarks = state.comments.map((remark) => drawRemark(route.sandbox, remark));
  return [
    problem && h("p", { class: "callout warning" }, problem),
    conflicts > 0 &&
      h(
        "div",
        { class: "callout warning" },
        h("strong", {}, `${count(conflicts, "file")} in conflict`),
        h("a", { href: addressOf("conflicts") }, "Resolve"),
      ),
    moved &&
      h(
        "div",
        { class: "callout" },
        "Your real files have changes that this sandbox lacks.",
        button("Bring them in", update, { class: "link" }),
      ),
    remarks.length > 0 &&
      h(
        "details",
        { class: "callout", open: commentsOpen },
        h("summary", { "data-key": "comments" }, `${count(remarks.length, "open comment")} for the agent`),
        ...remarks,
      ),
  ];
}

/**
 * Sums up git's directories and the ignored files.
 * @param {Fold[]} folds
 * @param {Set<string>} opened The folds whose files are listed.
 * @param {(fold: Fold) => void} toggle
 * @returns {HTMLElement[]}
 */
export function drawFolds(folds, opened, toggle) {
  return folds.map((fold) => {
    const name = nameOf(fold.path);
    const label = `${opened.has(name) ? "Hide" : "List"} the files`;
    return h(
      "div",
      { class: "callout fold" },
      h("span", { class: "badge" }, fold.git ? "git" : "ignored"),
      h("strong", {}, name || "Other ignored files"),
      h("span", {}, storyOf(fold)),
      button(label, () => toggle(fold), {
        class: "link",
        "data-key": `fold ${name}`,
        "aria-label": `${label} of ${name || "the other ignored files"}`,
      }),
    );
  });
}
