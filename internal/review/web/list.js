// A list of any length with rows of one height. Only the rows in sight exist.

import { h } from "./dom.js";

const SPARE_ROWS = 6;

/**
 * @template {{key: string}} Item
 * @typedef {object} ListOptions
 * @property {number} rowHeight
 * @property {(item: Item) => HTMLElement} draw
 * @property {(item: Item) => void} open Called on a click, Enter or Space.
 * @property {(items: Item[]) => void} [shown] Called with the rows in sight.
 */

/** @template {{key: string}} Item */
export class VirtualList {
  /** @type {Item[]} */
  #items = [];
  /** @type {Map<number, HTMLElement>} */
  #rows = new Map();
  /** The index of the row that the arrow keys are on. */
  #active = 0;
  #selected = "";
  #inner = h("div", { class: "rows", role: "none" });
  /** @type {HTMLElement} */
  #box;
  /** @type {ListOptions<Item>} */
  #options;

  /**
   * @param {HTMLElement} box The element that scrolls.
   * @param {ListOptions<Item>} options
   */
  constructor(box, options) {
    this.#box = box;
    this.#options = options;
    box.append(this.#inner);
    box.addEventListener("scroll", () => this.#draw());
    box.addEventListener("keydown", (event) => this.#press(event));
    // The row is found by its place, since a live list may redraw it in mid-click.
    this.#inner.addEventListener("click", (event) => {
      this.#active = Math.floor((event.clientY - this.#inner.getBoundingClientRect().top) / options.rowHeight);
      this.#openActive();
    });
    new ResizeObserver(() => this.#draw()).observe(box);
  }

  /**
   * Replaces the items. The rows in sight stay where they are, unless the list is at
   * its top and the person is elsewhere: new rows then come into sight.
   * @param {Item[]} items
   * @returns {void}
   */
  set(items) {
    const { rowHeight } = this.#options;
    const top = this.#box.scrollTop;
    const first = Math.min(Math.ceil(top / rowHeight) + 1, this.#items.length - 1);
    const firstKey = this.#items[first]?.key;
    const activeKey = this.#items[this.#active]?.key;
    this.#items = items;
    this.#box.hidden = items.length === 0;
    this.#inner.style.height = `${items.length * rowHeight}px`;
    const moved = items.findIndex((item) => item.key === firstKey);
    if (moved >= 0 && (top > 0 || this.#box.matches(":hover, :focus-visible"))) {
      this.#box.scrollTop = top + (moved - first) * rowHeight;
    }
    const active = items.findIndex((item) => item.key === activeKey);
    this.#active = Math.max(0, active);
    this.redraw();
  }

  /**
   * Marks one row as the chosen one, and brings it into sight.
   * @param {string} key
   * @returns {void}
   */
  select(key) {
    if (key === this.#selected) return;
    this.#selected = key;
    const index = this.#items.findIndex((item) => item.key === key);
    if (index >= 0) this.#moveTo(index);
    else this.#draw();
  }

  /** @returns {void} */
  redraw() {
    this.#rows.clear();
    this.#inner.replaceChildren();
    this.#draw();
  }

  /** @returns {void} */
  #draw() {
    const { rowHeight, draw, shown } = this.#options;
    const { scrollTop, clientHeight } = this.#box;
    const from = Math.max(0, Math.floor(scrollTop / rowHeight) - SPARE_ROWS);
    const items = this.#items.slice(from, Math.ceil((scrollTop + clientHeight) / rowHeight) + SPARE_ROWS);
    for (const [index, row] of this.#rows) {
      if (index >= from && index < from + items.length) continue;
      row.remove();
      this.#rows.delete(index);
    }
    this.#box.removeAttribute("aria-activedescendant");
    for (const [i, item] of items.entries()) {
      const index = from + i;
      const row = this.#rows.get(index) ?? this.#add(index, draw(item));
      row.ariaSelected = String(item.key === this.#selected);
      row.classList.toggle("active", index === this.#active);
      if (index === this.#active) this.#box.setAttribute("aria-activedescendant", row.id);
    }
    shown?.(items);
  }

  /**
   * @param {number} index
   * @param {HTMLElement} row
   * @returns {HTMLElement}
   */
  #add(index, row) {
    row.id = `${this.#box.id}-${index}`;
    row.style.top = `${index * this.#options.rowHeight}px`;
    row.style.height = `${this.#options.rowHeight}px`;
    this.#inner.insertBefore(row, this.#rows.get(Math.min(...[...this.#rows.keys()].filter((other) => other > index))) ?? null);
    this.#rows.set(index, row);
    return row;
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {void}
   */
  #press(event) {
    const page = Math.floor(this.#box.clientHeight / this.#options.rowHeight);
    /** @type {Record<string, number>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    const step = steps[event.key];
    if (step !== undefined) this.#moveTo(Math.max(0, Math.min(this.#items.length - 1, this.#active + step)));
    else if (event.key === "Enter" || event.key === " ") this.#openActive();
    else return;
    event.preventDefault();
  }

  /**
   * @param {number} index
   * @returns {void}
   */
  #moveTo(index) {
    const { rowHeight } = this.#options;
    const lowest = (index + 1) * rowHeight - this.#box.clientHeight;
    this.#active = index;
    this.#box.scrollTop = Math.min(index * rowHeight, Math.max(this.#box.scrollTop, lowest));
    this.#draw();
  }

  /** @returns {void} */
  #openActive() {
    const item = this.#items[this.#active];
    if (item) this.#options.open(item);
  }
}
