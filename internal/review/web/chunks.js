// A file's rows, in chunks that hold elements only while they are near the part in
// sight. Rows may wrap, so an empty chunk keeps the height that it last had.

import { h } from "./dom.js";
import { firstInSight, isCutOff, whenNear } from "./scroll.js";

const ROWS_IN_CHUNK = 40;
/** As in diff.css. */
const HEIGHTS = { line: 20, hunk: 32, gap: 28 };

/** @typedef {import("./rows.js").Row} Row */

export class Chunks {
  element = h("div", { class: "lines" });
  /** @type {Row[]} */
  rows = [];
  /** @type {HTMLElement[]} */
  #chunks = [];
  /** @type {(row: Row) => HTMLElement[]} */
  #draw;

  /** @param {(row: Row) => HTMLElement[]} draw Gives a row's element, and any that follow it. */
  constructor(draw) {
    this.#draw = draw;
  }

  /**
   * Replaces the rows. The chunks stay, so those in sight are drawn again at once.
   * @param {Row[]} rows
   * @returns {void}
   */
  set(rows) {
    const focused = this.focusedRow();
    this.rows = rows;
    const wanted = Math.ceil(rows.length / ROWS_IN_CHUNK);
    for (const chunk of this.#chunks.splice(wanted)) chunk.remove();
    for (const [index, chunk] of this.#chunks.entries()) {
      if (chunk.hasChildNodes()) this.#fill(index);
    }
    while (this.#chunks.length < wanted) this.#add();
    if (focused >= 0) this.focus(Math.min(focused, rows.length - 1), false);
  }

  /** @returns {number} The index of the row that has the focus, or -1. */
  focusedRow() {
    const row = this.element.contains(document.activeElement) ? document.activeElement?.closest("[data-row]") : null;
    return row instanceof HTMLElement ? Number(row.dataset.row) : -1;
  }

  /** @returns {{line: number, top: number} | null} The first line of the new side in sight, if the rows start above it. */
  firstLineInSight() {
    if (!isCutOff(this.element)) return null;
    const drawn = [...this.element.querySelectorAll("[data-row]")];
    for (const element of drawn.slice(firstInSight(drawn))) {
      const row = this.rows[Number(element.getAttribute("data-row"))];
      if (row?.kind === "line" && row.new >= 0) return { line: row.new, top: element.getBoundingClientRect().top };
    }
    return null;
  }

  /**
   * @param {number} line A line of the new side.
   * @returns {number} The index of the row that shows it or folds it, or -1.
   */
  rowOf(line) {
    return this.rows.findIndex((row) => (row.kind === "gap" ? line < row.to : row.kind === "line" && row.new === line));
  }

  /**
   * Returns a row's element, and draws it if it is far away.
   * @param {number} row
   * @returns {HTMLElement | undefined}
   */
  elementOf(row) {
    const index = Math.floor(row / ROWS_IN_CHUNK);
    if (!this.#chunks[index]?.hasChildNodes()) this.#fill(index);
    const element = this.element.querySelector(`[data-row="${row}"]`);
    return element instanceof HTMLElement ? element : undefined;
  }

  /**
   * @param {number} row
   * @param {boolean} scroll
   * @returns {void}
   */
  focus(row, scroll) {
    const element = this.elementOf(row);
    if (!element) return;
    element.focus({ preventScroll: true });
    if (scroll) element.scrollIntoView({ block: this.rows[row]?.kind === "hunk" ? "start" : "nearest" });
  }

  /** @returns {void} */
  #add() {
    const index = this.#chunks.length;
    const chunk = h("div", { class: "chunk" });
    const rows = this.rows.slice(index * ROWS_IN_CHUNK, (index + 1) * ROWS_IN_CHUNK);
    chunk.style.height = `${rows.reduce((sum, row) => sum + HEIGHTS[row.kind], 0)}px`;
    this.#chunks.push(chunk);
    this.element.append(chunk);
    if (index === 0) this.#fill(0);
    whenNear(chunk, (near, height) => {
      if (near === chunk.hasChildNodes() || chunk.contains(document.activeElement)) return;
      if (near) return this.#fill(index);
      chunk.style.height = `${height}px`;
      chunk.replaceChildren();
    });
  }

  /**
   * @param {number} index
   * @returns {void}
   */
  #fill(index) {
    const chunk = this.#chunks[index];
    if (!chunk) return;
    const first = index * ROWS_IN_CHUNK;
    const elements = this.rows.slice(first, first + ROWS_IN_CHUNK).flatMap((row, i) => {
      const drawn = this.#draw(row);
      drawn[0]?.setAttribute("data-row", String(first + i));
      drawn[0]?.setAttribute("tabindex", "-1");
      return drawn;
    });
    // A person may be typing in an element that is drawn again as itself.
    const focused = document.activeElement;
    chunk.replaceChildren(...elements);
    chunk.style.height = "";
    if (focused instanceof HTMLElement && chunk.contains(focused)) focused.focus({ preventScroll: true });
  }
}
