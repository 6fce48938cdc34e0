// Resolving the conflicts that an update has left in the sandbox.

import { call } from "./api.js";
import { decide } from "./decisions.js";
import { blank, button, h } from "./dom.js";
import { nameOf } from "./phrases.js";
import { go } from "./route.js";

const CONTEXT = 3;

/**
 * @param {string} text
 * @returns {string} The text as a browser's field holds it, without its last line's end.
 */
function forShowing(text) {
  return text.replaceAll("\r\n", "\n").replace(/\n$/, "");
}

/**
 * Draws the agreed lines that lie next to a conflict.
 * @param {Piece} piece
 * @param {boolean} first
 * @param {boolean} last
 * @returns {HTMLElement}
 */
function drawAgreed({ text }, first, last) {
  const lines = forShowing(text).split("\n");
  const head = first ? [] : lines.slice(0, CONTEXT);
  const tail = last ? [] : lines.slice(-CONTEXT);
  return h("pre", { class: "agreed" }, (lines.length > head.length + tail.length ? [...head, "⋯", ...tail] : lines).join("\n"));
}

/**
 * Draws one conflict. Its choice is a side, both, or the person's own text.
 * @param {Piece} piece
 * @param {number} number
 * @param {(choice: {side: string, text?: string}) => void} choose
 * @returns {HTMLElement}
 */
function drawConflict(piece, number, choose) {
  const result = h("textarea", {
    rows: "4",
    spellcheck: "false",
    "aria-label": `The result of conflict ${number}`,
    placeholder: "Choose a side, or type the result",
  });
  result.addEventListener("input", () => choose({ side: "typed", text: result.value }));
  /** @type {(label: string, side: string, text: string) => HTMLElement} */
  const option = (label, side, text) =>
    button(label, () => {
      result.value = forShowing(text);
      result.placeholder = "No lines";
      choose({ side });
    });
  /** @type {(title: string, look: string, text: string) => HTMLElement} */
  const version = (title, look, text) =>
    h("div", { class: look }, h("p", { class: "facts" }, title), h("pre", {}, forShowing(text)));
  return h(
    "div",
    { class: "conflict", role: "group", "aria-label": `Conflict ${number}` },
    h("div", { class: "versions" }, version("The sandbox's", "theirs", piece.text), version("Yours", "yours", piece.source)),
    h(
      "div",
      { class: "controls" },
      option("Use the sandbox's", "sandbox", piece.text),
      option("Use yours", "source", piece.source),
      option("Use both", "both", piece.text + piece.source),
    ),
    result,
  );
}

/**
 * @param {RawText} path
 * @param {ConflictedFile} file
 * @returns {HTMLElement}
 */
function drawFile(path, { id, pieces }) {
  const name = nameOf(path);
  /** @type {(...controls: HTMLElement[]) => HTMLElement} */
  const header = (...controls) => h("header", {}, h("h2", {}, name), h("span", { class: "controls" }, ...controls));
  const conflicts = pieces.filter((piece) => piece.conflict);
  if (conflicts.length === 0) {
    /** @type {(label: string, whole: string, said: string) => HTMLElement} */
    const option = (label, whole, said) => button(label, () => decide("resolve", { path, id, whole }, said), { class: "small" });
    return h(
      "article",
      { class: "file", "aria-label": name },
      header(
        option("Use yours", "source", `Resolved ${name} with your version.`),
        option("Commit the sandbox's", "sandbox", `Committed the sandbox's ${name} to your real files.`),
      ),
      h("p", { class: "notice" }, "This cannot be merged by line: it is binary, or one side deleted or moved it."),
    );
  }

  /** @type {Map<Piece, {side: string, text?: string}>} */
  const choices = new Map();
  const resolve = () =>
    decide("resolve", { path, id, choices: conflicts.map((piece) => choices.get(piece)) }, `Resolved ${name} in the sandbox.`);
  const save = button("Save the result", resolve, { class: "small primary", disabled: true });
  const body = pieces.map((piece, i) => {
    if (!piece.conflict) return drawAgreed(piece, i === 0, i === pieces.length - 1);
    return drawConflict(piece, conflicts.indexOf(piece) + 1, (choice) => {
      choices.set(piece, choice);
      save.disabled = choices.size < conflicts.length;
    });
  });
  return h("article", { class: "file", "aria-label": name }, header(save), ...body);
}

/** @type {Map<string, HTMLElement>} The files last drawn, which may hold a person's choices. */
let drawn = new Map();

/**
 * @param {string} sandbox
 * @returns {Promise<HTMLElement[]>}
 */
export async function drawConflicts(sandbox) {
  const { conflicts } = await call("status", { sandbox });
  const files = new Map();
  for (const path of conflicts) {
    const file = await call("conflict", { sandbox, path });
    const key = JSON.stringify([sandbox, path, file.id]);
    files.set(key, drawn.get(key) ?? drawFile(path, file));
  }
  drawn = files;
  if (files.size > 0) return [...files.values()];
  const next = button("Commit…", () => go("landing"), { class: "primary" });
  return [blank("No conflicts are left", h("p", {}, "The sandbox has your changes and its own."), next)];
}
