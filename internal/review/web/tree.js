// The tree of changed files.

import { byId, fill, h } from "./dom.js";
import { VirtualList } from "./list.js";
import { nameOf, statusLetter } from "./phrases.js";
import { currentRoute } from "./route.js";
import { on } from "./state.js";
import { isViewed } from "./viewed.js";

/**
 * A file, or without a change a directory. Its key is its path.
 * @typedef {{key: string, label: string, depth: number, change?: Change}} TreeRow
 */

export class FileTree {
  /** @type {Change[]} */
  #changes = [];
  /** @type {Set<string>} */
  #closed = new Set();
  #filter = /** @type {HTMLInputElement} */ (byId("filter"));
  /** @type {VirtualList<TreeRow>} */
  #list;

  /** @param {(name: string) => void} openFile */
  constructor(openFile) {
    this.#list = new VirtualList(byId("tree"), {
      rowHeight: 26,
      draw: (row) => this.#draw(row),
      open: (row) => {
        if (row.change) return openFile(row.key);
        if (!this.#closed.delete(row.key)) this.#closed.add(row.key);
        this.#update();
      },
    });
    this.#filter.addEventListener("input", () => this.#update());
    on(["marks"], () => this.#update());
  }

  /**
   * @param {Change[]} changes In the order of their paths.
   * @returns {void}
   */
  show(changes) {
    this.#changes = changes;
    this.#update();
  }

  /**
   * @param {string} name
   * @returns {void}
   */
  select(name) {
    this.#list.select(name);
  }

  /** @returns {void} */
  #update() {
    const route = currentRoute();
    const viewed = this.#changes.filter((change) => isViewed(route, change)).length;
    fill(
      byId("progress"),
      this.#changes.length > 0 && route.kind !== "landing" && `${viewed} of ${this.#changes.length.toLocaleString("en")} viewed`,
    );
    this.#filter.hidden = this.#changes.length === 0;
    const wanted = this.#filter.value.toLowerCase();
    const changes = this.#changes.filter((change) => change.name.toLowerCase().includes(wanted));
    this.#list.set(this.#rowsOf(changes, 0, 0));
  }

  /**
   * Lists files that share their first `start` characters. Directories that hold only
   * one other directory share a row.
   * @param {Change[]} changes
   * @param {number} start
   * @param {number} depth
   * @returns {TreeRow[]}
   */
  #rowsOf(changes, start, depth) {
    const groups = Map.groupBy(changes, ({ name }) => name.slice(0, name.indexOf("/", start) + 1) || name);
    return [...groups].flatMap(([key, group]) => {
      const [first] = group;
      if (!first || !key.endsWith("/")) return [{ key, label: key.slice(start), depth, change: first }];
      let dir = first.name.slice(0, first.name.lastIndexOf("/") + 1);
      while (!group.every(({ name }) => name.startsWith(dir))) dir = dir.slice(0, dir.lastIndexOf("/", dir.length - 2) + 1);
      const label = first.container && depth === 0 ? `container: ${dir}` : dir.slice(start, -1);
      const below = this.#closed.has(dir) ? [] : this.#rowsOf(group, dir.length, depth + 1);
      return [{ key: dir, label, depth }, ...below];
    });
  }

  /**
   * @param {TreeRow} row
   * @returns {HTMLElement}
   */
  #draw({ key, label, depth, change }) {
    const viewed = change && isViewed(currentRoute(), change);
    const element = h(
      "div",
      {
        class: `node ${viewed ? "viewed" : ""}`,
        role: "treeitem",
        title: key,
        "aria-level": String(depth + 1),
        "aria-expanded": !change && String(!this.#closed.has(key)),
      },
      change ? statusLetter(change) : h("span", { class: "chevron" }),
      h("span", { class: "what" }, nameOf(label)),
      change?.risk && h("span", { class: "warning", role: "img", "aria-label": "can run code" }, "!"),
      viewed && h("span", { class: "added", role: "img", "aria-label": "viewed" }, "✓"),
    );
    element.style.paddingLeft = `${8 + depth * 12}px`;
    return element;
  }
}
