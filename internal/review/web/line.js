// Draws the lines of a diff.

import { button, h, visible } from "./dom.js";
import { count } from "./phrases.js";
import { changedWords } from "./words.js";

/** A longer line is cut, until the person asks for the rest. */
const LONGEST = 2000;
/** The kinds of token, in the order in which the server numbers them. */
const TOKENS = ["", "keyword", "string", "comment", "number", "function", "type"];

/**
 * A file's two sides, with their colours once those have come.
 * @typedef {{content: Content, colours: {old: Colours | null, new: Colours | null}}} Text
 */

/**
 * Draws text in stretches that each have one colour, and are marked or not.
 * @param {string} text
 * @param {number[]} colours Pairs of a length and a kind.
 * @param {number[]} marks Where marks start and end, in turn.
 * @returns {HTMLElement}
 */
function paint(text, colours, marks) {
  const code = h("code", {});
  let token = 0;
  let tokenEnd = colours[0] ?? Infinity;
  let mark = 0;
  for (let at = 0; at < text.length; ) {
    while (tokenEnd <= at) {
      token += 2;
      tokenEnd += colours[token] ?? Infinity;
    }
    while ((marks[mark] ?? Infinity) <= at) mark++;
    const end = Math.min(tokenEnd, marks[mark] ?? Infinity);
    const kind = TOKENS[colours[token + 1] ?? 0];
    const piece = text.slice(at, end);
    if (mark % 2 === 1) code.append(h("mark", { class: kind }, piece));
    else code.append(kind ? h("span", { class: kind }, piece) : visible(piece));
    at = end;
  }
  return code;
}

/**
 * Draws the text of one line.
 * @param {Text} file
 * @param {"old" | "new"} side
 * @param {number} line
 * @param {number} mate The line of the other side that replaces it or that it replaces, or -1.
 * @returns {HTMLElement}
 */
function drawCode(file, side, line, mate) {
  const { lines, no_newline } = file.content[side];
  const whole = lines[line] ?? "";
  const other = file.content[side === "old" ? "new" : "old"].lines[mate];
  // A carriage return at the end is shown only where it is what changed, or unusual in the file.
  const usual = other ?? file.content.old.lines[0] ?? lines[0];
  const text = whole.endsWith("\r") && usual?.endsWith("\r") ? whole.slice(0, -1) : whole;
  const marks = other === undefined || whole.length > LONGEST ? [] : changedWords(whole, other);
  const code = paint(text.slice(0, LONGEST), file.colours[side]?.[line] ?? [], marks);
  if (text.length > LONGEST) {
    const more = button(`Show ${count(text.length - LONGEST, "more character")}`, () =>
      more.replaceWith(visible(text.slice(LONGEST))),
    );
    code.append(more);
  }
  if (no_newline && line === lines.length - 1) code.append(h("span", { class: "no-newline" }, "no newline at the end"));
  return code;
}

/**
 * @param {number} line
 * @param {boolean} opens Whether it is a button that opens the line's panel.
 * @returns {HTMLElement}
 */
function drawNumber(line, opens) {
  const number = line < 0 ? "" : String(line + 1);
  if (!opens || line < 0) return h("span", { class: "number-cell" }, number);
  return h(
    "button",
    { type: "button", class: "number-cell", tabindex: "-1", "aria-label": `Line ${number}: its step, and comment` },
    number,
  );
}

/**
 * @param {Text} file
 * @param {import("./rows.js").LineRow} row
 * @param {boolean} split
 * @param {boolean} opens Whether the new side's number opens the line's panel.
 * @returns {HTMLElement}
 */
export function drawLine(file, row, split, opens) {
  const oldNumber = drawNumber(row.old, false);
  const newNumber = drawNumber(row.new, opens);
  /** @type {(side: "old" | "new") => string} */
  const look = (side) => (row.changed ? `side ${side} ${row[side] < 0 ? "absent" : "changed"}` : `side ${side}`);
  if (!split) {
    const side = row.new < 0 ? "old" : "new";
    return h(
      "div",
      { class: "row" },
      h("div", { class: look(side) }, oldNumber, newNumber, drawCode(file, side, row[side], row.mate)),
    );
  }
  return h(
    "div",
    { class: "row split" },
    h("div", { class: look("old") }, oldNumber, row.old >= 0 && drawCode(file, "old", row.old, row.changed ? row.new : -1)),
    h("div", { class: look("new") }, newNumber, row.new >= 0 && drawCode(file, "new", row.new, row.changed ? row.old : -1)),
  );
}
