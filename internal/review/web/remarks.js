// Comments for the agent, and the panel that opens under a line.

import { call, failureOf } from "./api.js";
import { button, fill, h } from "./dom.js";
import { labelOf, nameOf } from "./phrases.js";
import { addressOf } from "./route.js";
import { reload } from "./state.js";
import { report, toast } from "./toast.js";

/**
 * A line of a file as the person sees it. Line 0 stands for the whole file.
 * @typedef {{path: RawText, line: number, shown?: string}} Place
 */

/**
 * @param {Scope} scope
 * @param {Place} place
 * @param {string} text
 * @returns {Promise<true>}
 */
async function leave(scope, place, text) {
  const remark = await call("comment", { scope, ...place, text });
  toast("The agent gets your comment with its next prompt.", { takeBack: () => withdraw(scope.sandbox, remark).catch(report) });
  await reload("comments");
  return true;
}

/**
 * @param {string} sandbox
 * @param {Remark} remark
 * @returns {Promise<true>}
 */
async function withdraw(sandbox, { id, path, line, text }) {
  await call("withdraw", { sandbox, ids: [id] });
  toast("Withdrew the comment.", { takeBack: () => leave({ sandbox }, { path, line }, text).catch(report) });
  await reload("comments");
  return true;
}

/**
 * @param {string} sandbox
 * @param {Remark} remark
 * @returns {HTMLElement}
 */
export function drawRemark(sandbox, remark) {
  const place = nameOf(remark.path) + (remark.line > 0 ? `:${remark.line}` : "");
  return h(
    "div",
    { class: "remark" },
    h("div", { class: "message" }, h("p", { class: "facts" }, `For the agent · ${place}`), h("p", {}, remark.text)),
    button("Withdraw", () => withdraw(sandbox, remark).catch(report), { class: "quiet", "data-key": `comment ${remark.id}` }),
  );
}

/**
 * Finds the line that a comment is about, which may have moved since: the nearest one
 * with its text.
 * @param {Pick<Remark, "line" | "quote">} remark
 * @param {string[]} lines
 * @returns {number} The line's index, or -1.
 */
export function lineOf({ line, quote }, lines) {
  const quoted = quote?.[0]?.trimEnd() ?? "";
  // A long line is quoted by its start.
  /** @type {(index: number) => boolean | undefined} */
  const fits = (index) =>
    quoted.endsWith("…") ? lines[index]?.startsWith(quoted.slice(0, -1)) : lines[index]?.trimEnd() === quoted;
  for (let distance = 0; line > 0 && distance < Math.max(line, lines.length); distance++) {
    if (fits(line - 1 + distance)) return line - 1 + distance;
    if (fits(line - 1 - distance)) return line - 1 - distance;
  }
  return -1;
}

/**
 * Says which step wrote a line.
 * @param {Scope} scope
 * @param {Place} place
 * @returns {HTMLElement}
 */
function drawOrigin(scope, place) {
  const origin = h("p", { class: "origin facts", role: "status" }, "Looking for the step that wrote this line…");
  call("blame", { scope, ...place }).then(
    (c) => {
      if (!c) return fill(origin, "This line is newer than the last checkpoint.");
      if (c.number === 0) return fill(origin, "This line was there from the start.");
      fill(origin, "Written by ", h("a", { href: addressOf("step", c.number) }, labelOf(c)), ": ", h("code", {}, c.title));
    },
    (error) => fill(origin, failureOf(error).message),
  );
  return origin;
}

/**
 * Makes the panel of a line, or of a whole file: where it came from, and a comment on it.
 * @param {Scope} scope
 * @param {Place} place
 * @param {() => void} close
 * @returns {HTMLElement}
 */
export function drawPanel(scope, place, close) {
  const text = h("textarea", {
    rows: "2",
    required: true,
    "aria-label": "Comment for the agent",
    placeholder: "Comment for the agent",
  });
  const submit = h("button", { class: "primary", title: "Ctrl+Enter" }, "Comment");
  const form = h(
    "form",
    { class: "panel" },
    place.line > 0 && drawOrigin(scope, place),
    text,
    h("div", { class: "choices" }, button("Close", close), submit),
  );
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    await leave(scope, place, text.value).then(close, report);
    submit.ariaDisabled = null;
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Escape") close();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  return form;
}
