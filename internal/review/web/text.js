// The body of a text file's diff: its lines, hunks, folded context and comments.

import { call } from "./api.js";
import { Chunks } from "./chunks.js";
import { keepOrDrop } from "./decisions.js";
import { button, h } from "./dom.js";
import { drawLine } from "./line.js";
import { count } from "./phrases.js";
import { drawPanel, drawRemark, lineOf } from "./remarks.js";
import { layOut, lineMap } from "./rows.js";
import { keepAt, keepingPlace } from "./scroll.js";
import { state } from "./state.js";
import { reportInBackground } from "./toast.js";

const UNFOLD_STEP = 20;

/** @typedef {import("./rows.js").Row} Row */
/** @typedef {{place: import("./remarks.js").Place, element: HTMLElement}} Panel */

export class TextDiff {
  chunks = new Chunks((row) => this.#draw(row));
  /** @type {import("./line.js").Text} */
  #text;
  /** @type {Set<number>} */
  #unfolded = new Set();
  /** @type {Map<number, Panel>} The open panels, by line. */
  #panels = new Map();
  /** @type {Map<number, Remark[]>} The open comments, by line. */
  #remarks = new Map();
  /** @type {Route} */
  #route;
  /** @type {Scope} */
  #scope;

  /**
   * @param {Route} route
   * @param {Scope} scope
   * @param {Content} content
   */
  constructor(route, scope, content) {
    this.#route = route;
    this.#scope = scope;
    this.#text = { content, colours: { old: null, new: null } };
    this.chunks.element.addEventListener("click", ({ target }) => {
      const row = target instanceof Element && target.matches("button.number-cell") && target.closest("[data-row]");
      if (row instanceof HTMLElement) this.#openPanel(Number(row.dataset.row));
    });
    this.show(content);
  }

  /**
   * Shows another version of the file's diff. Colours follow, since they take longer.
   * @param {Content} content
   * @returns {void}
   */
  show(content) {
    /** @type {import("./line.js").Text} */
    const text = { content, colours: { old: null, new: null } };
    const focused = this.focusedPart();
    const moved = this.#followLines(content.new.lines);
    this.#text = text;
    this.redraw(moved);
    if (focused && focused !== "file") {
      // The hunk that had the focus may be gone. The next one takes its place.
      const start = focused.edits[0]?.new ?? 0;
      const next = this.chunks.rows.findIndex((row) => row.kind === "hunk" && row.hunk.edits.some((edit) => edit.new >= start));
      if (next >= 0) this.chunks.focus(next, false);
    }
    for (const side of /** @type {const} */ (["new", "old"])) {
      const { lines } = content[side];
      if (lines.length === 0) continue;
      call("colours", { name: content.change.name, lines }).then((colours) => {
        text.colours[side] = colours;
        if (colours && text === this.#text) keepingPlace(() => this.chunks.set(this.chunks.rows));
      }, reportInBackground);
    }
  }

  /**
   * Lays the rows out again, and leaves the line that is being read in its place.
   * @param {(line: number) => number} [moved] Where a line of the present rows is in the new ones.
   * @returns {void}
   */
  redraw(moved = (line) => line) {
    const { content } = this.#text;
    const read = this.chunks.firstLineInSight();
    const remarks = state.comments.filter((remark) => this.#hasPanels() && remark.path === content.change.name);
    this.#remarks = Map.groupBy(remarks, (remark) => lineOf(remark, content.new.lines));
    this.#remarks.delete(-1);
    for (const line of [...this.#remarks.keys(), ...this.#panels.keys()]) this.#unfolded.add(line);
    this.chunks.set(layOut(content, this.#isSplit(), this.#unfolded));
    if (read) keepAt({ element: this.chunks.elementOf(this.chunks.rowOf(moved(read.line))), top: read.top });
  }

  /**
   * Moves what is unfolded, and the open panels, to where their lines are in a newer version.
   * @param {string[]} lines
   * @returns {(line: number) => number} Where a line is now. One that has gone keeps its number.
   */
  #followLines(lines) {
    const before = this.#text.content.new.lines;
    const known = lineMap(before, lines);
    /** @type {(line: number) => number} */
    const moved = (line) => {
      const found = known(line) >= 0 ? known(line) : lineOf({ line: line + 1, quote: before.slice(line, line + 1) }, lines);
      return found >= 0 ? found : Math.min(line, lines.length - 1);
    };
    this.#unfolded = new Set([...this.#unfolded].map(known));
    for (const { place } of this.#panels.values()) place.line = moved(place.line - 1) + 1;
    this.#panels = new Map([...this.#panels.values()].map((panel) => [panel.place.line - 1, panel]));
    return moved;
  }

  /** @returns {Hunk | "file" | null} What a key would decide: the focused hunk, the whole file, or on folded lines and comments nothing. */
  focusedPart() {
    if (document.activeElement?.closest(".panel, .remark")) return null;
    const rows = this.chunks.rows.slice(0, this.chunks.focusedRow() + 1);
    if (rows.length === 0 || !this.chunks.rows.some((row) => row.kind === "hunk")) return "file";
    const start = rows.findLast((row) => row.kind !== "line");
    return start?.kind === "hunk" && start.hunk.id !== "" ? start.hunk : null;
  }

  /**
   * Opens the panel of the line that has the focus, or unfolds the lines that have it.
   * @returns {void}
   */
  openFocused() {
    const index = this.chunks.focusedRow();
    const row = this.chunks.rows[index];
    if (row?.kind === "gap") this.#unfold(row.from, row.to);
    else this.#openPanel(index);
  }

  /** @returns {boolean} */
  #isSplit() {
    const { content } = this.#text;
    return state.split && content.old.lines.length > 0 && content.new.lines.length > 0;
  }

  /** @returns {boolean} Whether its lines are the sandbox's own, and so have a panel. */
  #hasPanels() {
    return this.#route.kind !== "landing" && !this.#text.content.change.container;
  }

  /**
   * @param {Row} row
   * @returns {HTMLElement[]}
   */
  #draw(row) {
    if (row.kind === "hunk") return [this.#drawHunk(row.hunk)];
    if (row.kind === "gap") return [this.#drawGap(row.from, row.to)];
    const remarks = this.#remarks.get(row.new) ?? [];
    const panel = this.#panels.get(row.new);
    return [
      drawLine(this.#text, row, this.#isSplit(), this.#hasPanels()),
      ...remarks.map((remark) => drawRemark(this.#scope.sandbox, remark)),
      ...(panel ? [panel.element] : []),
    ];
  }

  /**
   * @param {Hunk} hunk
   * @returns {HTMLElement}
   */
  #drawHunk(hunk) {
    const { change, hunks } = this.#text.content;
    const decides = this.#route.kind === "uncommitted" && hunk.id !== "";
    const split = () => {
      hunks.splice(hunks.indexOf(hunk), 1, ...hunk.edits.map((edit) => ({ id: edit.id, edits: [edit] })));
      keepingPlace(() => this.redraw());
    };
    /** @type {(verb: "keep" | "drop", label: string, title: string) => HTMLElement} */
    const choice = (verb, label, title) =>
      button(label, () => keepOrDrop(verb, this.#scope, change, hunk), { class: `small ${verb}`, title });
    return h(
      "div",
      { class: "hunk" },
      h("span", { class: "facts" }, `Hunk ${hunks.indexOf(hunk) + 1} of ${hunks.length.toLocaleString("en")}`),
      decides &&
        hunk.edits.length > 1 &&
        button("Split", split, { class: "small quiet", title: "Decide each run of changed lines alone" }),
      decides && choice("drop", "Drop hunk", "Take this change back (x)"),
      decides && choice("keep", "Keep hunk", "Commit this change to your real files (y)"),
    );
  }

  /**
   * @param {number} from
   * @param {number} to
   * @returns {HTMLElement}
   */
  #drawGap(from, to) {
    const long = to - from > UNFOLD_STEP;
    const below = long && from > 0;
    const above = long && to < this.#text.content.new.lines.length;
    return h(
      "div",
      { class: "gap" },
      button(`Show ${count(to - from, "unchanged line")}`, () => this.#unfold(from, to)),
      below && button(`↓ First ${UNFOLD_STEP}`, () => this.#unfold(from, from + UNFOLD_STEP)),
      above && button(`↑ Last ${UNFOLD_STEP}`, () => this.#unfold(to - UNFOLD_STEP, to)),
    );
  }

  /**
   * @param {number} from
   * @param {number} to
   * @returns {void}
   */
  #unfold(from, to) {
    for (let line = from; line < to; line++) this.#unfolded.add(line);
    keepingPlace(() => this.redraw());
  }

  /**
   * @param {number} index
   * @returns {void}
   */
  #openPanel(index) {
    const row = this.chunks.rows[index];
    const { content } = this.#text;
    const [path] = content.change.paths;
    if (row?.kind !== "line" || row.new < 0 || !this.#hasPanels() || path === undefined) return;
    const place = { path, line: row.new + 1, shown: content.new.lines[row.new] };
    const close = () => {
      this.#panels.delete(place.line - 1);
      this.redraw();
      this.chunks.focus(this.chunks.rowOf(place.line - 1), false);
    };
    const panel = this.#panels.get(row.new) ?? { place, element: drawPanel(this.#scope, place, close) };
    this.#panels.set(row.new, panel);
    this.redraw();
    panel.element.querySelector("textarea")?.focus();
  }
}
