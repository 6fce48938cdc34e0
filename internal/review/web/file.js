// One changed file in the diff. It is an empty box until it comes near the part in sight.

import { failureOf } from "./api.js";
import { readContent } from "./contents.js";
import { keepOrDrop, take } from "./decisions.js";
import { button, fill, h, refill } from "./dom.js";
import { lineCounts, nameOf, statusLetter } from "./phrases.js";
import { drawPanel } from "./remarks.js";
import { keepingPlace, whenNear } from "./scroll.js";
import { TextDiff } from "./text.js";
import { isViewed, setViewed } from "./viewed.js";

/**
 * @param {string} label
 * @param {Side} side
 * @returns {HTMLElement | false}
 */
function drawPicture(label, side) {
  if (!side.picture) return side.size !== "0 B" && h("figure", { class: "facts" }, `${label}: not a picture, ${side.size}`);
  return h(
    "figure",
    {},
    h("img", { src: side.picture, alt: `The picture ${label.toLowerCase()}` }),
    h("figcaption", { class: "facts" }, `${label} · ${side.size}`),
  );
}

export class FileCard {
  element = h("article", { class: "file unbuilt" });
  /** @type {TextDiff | null} */
  text = null;
  /** @type {Change} */
  change;
  /** Whether other changes lie below its path, so that it cannot be decided alone. */
  holdsOthers = false;
  #header = h("header", { tabindex: "-1" });
  #body = h("div", { class: "body" }, h("p", { class: "notice loading" }, "Loading…"));
  /** The id of the change whose content was last asked for. */
  #asked = "";
  /** @type {Change | null} The change whose content the body has. */
  #shown = null;
  #near = false;
  /** @type {boolean | null} The person's own choice. Without one, a viewed file is closed. */
  #closed = null;
  /** @type {Route} */
  #route;
  /** @type {Scope} */
  #scope;

  /**
   * @param {Route} route
   * @param {Scope} scope
   * @param {Change} change
   */
  constructor(route, scope, change) {
    this.#route = route;
    this.#scope = scope;
    this.change = change;
    whenNear(this.element, (near) => {
      this.#near = near;
      if (near) this.draw();
    });
  }

  /**
   * Draws the header, and reads the content if it is wanted and not there.
   * @returns {void}
   */
  draw() {
    if (!this.element.hasChildNodes()) this.element.append(this.#header, this.#body);
    this.element.className = this.change.risk ? "file risky" : "file";
    this.element.ariaLabel = this.change.name;
    const viewed = isViewed(this.#route, this.change);
    this.#body.hidden = this.#closed ?? viewed;
    if (!this.#body.hidden && this.#asked !== this.change.id) this.#load();
    refill(this.#header, ...this.#title(), h("span", { class: "controls" }, ...this.#controls(viewed)));
  }

  /**
   * Is `draw` for a change of state. A file far away is drawn when it comes near.
   * @returns {void}
   */
  refresh() {
    if (this.#near) this.draw();
  }

  /**
   * @param {boolean} [scroll]
   * @returns {void}
   */
  focus(scroll = true) {
    this.draw();
    if (scroll) this.element.scrollIntoView({ block: "start" });
    this.#header.focus({ preventScroll: true });
  }

  /** @returns {boolean} Whether its lines are on the page. */
  isOpen() {
    return !this.#body.hidden;
  }

  /** @returns {void} */
  toggleViewed() {
    if (this.#route.kind === "landing") return;
    this.#closed = null;
    this.#revealHeader();
    setViewed(this.#route, this.#seen(), !isViewed(this.#route, this.change));
  }

  /**
   * Keeps or drops the hunk that has the focus, or else the whole file.
   * @param {"keep" | "drop"} verb
   * @returns {void}
   */
  decide(verb) {
    if (this.#route.kind !== "uncommitted" || this.holdsOthers || (verb === "keep" && this.change.container)) return;
    const part = this.text ? this.text.focusedPart() : "file";
    if (part) keepOrDrop(verb, this.#scope, this.#seen(), part === "file" ? undefined : part);
  }

  /** @returns {Change} What a decision is about. While newer content is on its way, that is still the older. */
  #seen() {
    return (this.isOpen() && this.#shown) || this.change;
  }

  /**
   * Scrolls back to the top of a file that is about to close, if that is out of sight.
   * @returns {void}
   */
  #revealHeader() {
    if (this.element.getBoundingClientRect().top < this.#header.getBoundingClientRect().top - 1) this.element.scrollIntoView();
    if (this.#body.contains(document.activeElement)) this.#header.focus({ preventScroll: true });
  }

  /** @returns {import("./dom.js").Child[]} */
  #title() {
    const { name, old_name, risk, ignored, detail, added = 0, deleted = 0 } = this.change;
    const toggle = () => {
      this.#closed = this.isOpen();
      this.#revealHeader();
      this.draw();
    };
    const base = name.lastIndexOf("/") + 1;
    return [
      button("", toggle, { class: "chevron quiet", "aria-expanded": String(this.isOpen()), "aria-label": `Show ${name}` }),
      statusLetter(this.change),
      h(
        "h2",
        {},
        old_name && h("span", { class: "facts" }, `${nameOf(old_name)} → `),
        h("span", { class: "facts" }, nameOf(name.slice(0, base))),
        nameOf(name.slice(base)),
      ),
      lineCounts(added, deleted),
      risk && h("span", { class: "badge warning" }, `Can run code: ${risk}`),
      ignored && h("span", { class: "badge" }, "ignored"),
      detail && h("span", { class: "badge" }, detail),
    ];
  }

  /**
   * @param {boolean} viewed
   * @returns {import("./dom.js").Child[]}
   */
  #controls(viewed) {
    const { kind } = this.#route;
    if (kind === "landing") return [];
    const change = this.#seen();
    const decides = kind === "uncommitted" && !this.holdsOthers;
    const own = !change.container;
    const keeping = { class: "small keep", title: "Commit this file to your real files" };
    return [
      own && !change.notice && button("Comment", () => this.#comment(), { class: "small quiet" }),
      own &&
        kind === "against" &&
        !this.holdsOthers &&
        button("Take theirs", () => take(this.#scope, change), { class: "small" }),
      decides &&
        button("Drop file", () => keepOrDrop("drop", this.#scope, change), {
          class: "small drop",
          title: "Take this file's changes back",
        }),
      decides && own && button("Keep file", () => keepOrDrop("keep", this.#scope, change), keeping),
      button("Viewed", () => this.toggleViewed(), { class: "small check", role: "checkbox", "aria-checked": String(viewed) }),
    ];
  }

  /** @returns {void} */
  #comment() {
    const close = () => {
      panel.remove();
      this.#header.focus({ preventScroll: true });
    };
    const panel =
      this.element.querySelector(":scope > .panel") ??
      drawPanel(this.#scope, { path: this.change.paths[0] ?? "", line: 0 }, close);
    this.#header.after(panel);
    panel.querySelector("textarea")?.focus();
  }

  /** @returns {Promise<void>} */
  async #load() {
    const asked = this.change;
    this.#asked = asked.id;
    if (asked.notice) {
      this.#shown = null;
      this.text = null;
      fill(this.#body, h("p", { class: "notice" }, asked.notice));
      return;
    }
    try {
      const content = await readContent(this.#scope, asked);
      if (this.#asked !== asked.id) return;
      // Decisions name the change that is shown, which may be newer than the list's.
      this.change = content.change;
      this.#shown = content.change;
      this.#asked = content.change.id;
      keepingPlace(() => this.#show(content));
    } catch (error) {
      if (this.#asked !== asked.id) return;
      this.text = null;
      fill(
        this.#body,
        h(
          "p",
          { class: "notice" },
          failureOf(error).message,
          " ",
          button("Try again", () => this.#load(), { class: "small" }),
        ),
      );
    }
  }

  /**
   * @param {Content} content
   * @returns {void}
   */
  #show(content) {
    if (content.old.picture || content.new.picture) {
      this.text = null;
      const pictures = h("div", { class: "pictures" }, drawPicture("Before", content.old), drawPicture("After", content.new));
      fill(this.#body, pictures);
    } else if (content.notice) {
      this.text = null;
      fill(this.#body, h("p", { class: "notice" }, content.notice));
    } else if (this.text) {
      this.text.show(content);
    } else {
      this.text = new TextDiff(this.#route, this.#scope, content);
      fill(this.#body, this.text.chunks.element);
    }
    this.draw();
  }
}
