// The diff of one route. It changes only when the person asks, or decides something.

import { call } from "./api.js";
import { blank, button, byId, fill, h, refill } from "./dom.js";
import { FileCard } from "./file.js";
import { drawFolds, drawPending, drawRisks } from "./overview.js";
import { count, nameOf } from "./phrases.js";
import { firstInSight, isCutOff, keepingPlace } from "./scroll.js";
import { report } from "./toast.js";

/** @type {Record<RouteKind, string>} */
const WHEN_EMPTY = {
  uncommitted: "Nothing is uncommitted. New changes appear here as they are made.",
  since: "Nothing has changed since the last review.",
  step: "This checkpoint changed no file.",
  turn: "This turn changed no file.",
  against: "The two sandboxes have the same files.",
  landing: "There is nothing to commit.",
  conflicts: "",
};

/**
 * Orders changes as a tree lists them, with those in containers last.
 * @param {Change} a
 * @param {Change} b
 * @returns {number}
 */
function byPath(a, b) {
  return Number(a.container ?? false) - Number(b.container ?? false) || (a.name < b.name ? -1 : Number(a.name > b.name));
}

/**
 * @param {Listing} listing
 * @returns {string} A text that changes whenever what the listing shows does.
 */
function fingerprint(listing) {
  return listing.ids + JSON.stringify(listing.folds);
}

export class DiffPane {
  /** @type {FileCard[]} */
  cards = [];
  /** @type {Listing | null} */
  listing = null;
  /** @type {Route} */
  route;
  /** @type {Scope} */
  scope;
  /** @type {string[]} What to say above the diff, beside its own notes. */
  warnings = [];
  /** @type {string[]} */
  #notes = [];
  /** @type {Map<string, RawText>} The folds whose files are listed, by name. */
  #opened = new Map();
  #top = h("div", { class: "overview" });
  #containers = h(
    "h2",
    { class: "section" },
    "In containers ",
    h("span", { class: "facts" }, "· outside the project, and never committed"),
  );
  /** Counts the readings, so that only the newest one is shown. */
  #readings = 0;
  /** @type {() => void} */
  #changed;

  /**
   * @param {Route} route
   * @param {Scope} scope
   * @param {() => void} changed Called when its list has changed.
   */
  constructor(route, scope, changed) {
    this.route = route;
    this.scope = scope;
    this.#changed = changed;
  }

  /**
   * Reads the changes and shows them. Counting their lines takes longer, so it follows.
   * @returns {Promise<void>}
   */
  async load() {
    const reading = ++this.#readings;
    const request = { scope: this.scope, unfold: [...this.#opened.values()] };
    /** @type {string[]} */
    const notes = [];
    const listing = await call("changes", request, notes);
    if (reading !== this.#readings) return;
    this.#notes = [...this.warnings, ...notes];
    this.#show(listing);
    this.#countLines(request, reading);
  }

  /**
   * Makes it ignore the answers that are still to come.
   * @returns {void}
   */
  close() {
    this.#readings++;
    fill(byId("news"));
  }

  /**
   * Looks for newer changes and offers them. With nothing to read yet, it shows them.
   * @returns {Promise<void>}
   */
  async offerNews() {
    const shown = this.listing;
    const reading = this.#readings;
    if (!shown || this.route.kind === "step" || this.route.kind === "landing") return;
    const newer = await call("changes", { scope: this.scope });
    if (reading !== this.#readings) return;
    if (fingerprint(newer) === fingerprint(shown)) return fill(byId("news"));
    if (this.cards.length === 0) return this.load();
    const show = () => {
      byId("pane").focus({ preventScroll: true });
      this.load().catch(report);
    };
    if (!byId("news").hasChildNodes())
      fill(byId("news"), button("Show the newer changes", show, { class: "primary", title: "r" }));
  }

  /** @returns {Seen} */
  seen() {
    return { scope: this.scope, ids: this.listing?.ids ?? "" };
  }

  /** @returns {FileCard | undefined} The file at the top of the part in sight. */
  cardInSight() {
    return this.cards[firstInSight(this.cards.map((card) => card.element))];
  }

  /**
   * @param {string} name
   * @returns {void}
   */
  openFile(name) {
    this.cards.find((card) => card.change.name === name)?.focus();
  }

  /**
   * Draws again all that depends on the shared state.
   * @param {boolean} lines Whether the files' lines do too.
   * @returns {void}
   */
  redraw(lines) {
    keepingPlace(() => {
      this.#drawTop();
      for (const card of this.cards) {
        card.refresh();
        if (lines) card.text?.redraw();
      }
    });
  }

  /**
   * Shows a listing. A file that was shown already keeps its element, and so its place.
   * @param {Listing} listing
   * @returns {void}
   */
  #show(listing) {
    const pane = byId("pane");
    const focused = this.cards.findIndex((card) => card.element.contains(document.activeElement));
    // If a file goes while it fills the top of the pane, the next one starts there.
    const atTop = this.cards.slice(focused, focused + 1).some((card) => isCutOff(card.element));
    const before = new Map(this.cards.map((card) => [card.change.name, card]));
    const dirs = new Set(
      listing.changes.flatMap(({ name }) => [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index))),
    );
    this.listing = listing;
    this.cards = listing.changes.sort(byPath).map((change) => {
      const card = before.get(change.name) ?? new FileCard(this.route, this.scope, change);
      before.delete(change.name);
      if (card.change.id !== change.id) card.change = change;
      card.holdsOthers = change.name === "." || dirs.has(change.name);
      return card;
    });

    /** @type {Element[]} */
    const elements = [this.#top, ...this.cards.map((card) => card.element)];
    const inContainer = this.cards.findIndex((card) => card.change.container);
    if (inContainer >= 0) elements.splice(inContainer + 1, 0, this.#containers);
    if (this.cards.length + listing.folds.length === 0)
      elements.push(blank("No changes", h("p", {}, WHEN_EMPTY[this.route.kind])));
    keepingPlace(() => {
      const wanted = new Set(elements);
      for (const child of [...pane.children]) if (!wanted.has(child)) child.remove();
      let next = pane.firstElementChild;
      for (const element of elements) {
        if (element === next) next = element.nextElementSibling;
        else pane.insertBefore(element, next);
      }
    });
    this.redraw(false);
    if (focused >= 0 && !pane.contains(document.activeElement)) {
      pane.focus({ preventScroll: true });
      (this.cards[focused] ?? this.cards.at(-1))?.focus(atTop);
    }
    fill(byId("news"));
    this.#changed();
  }

  /** @returns {void} */
  #drawTop() {
    if (!this.listing) return;
    const { changes, folds, omitted } = this.listing;
    /** @type {(fold: Fold) => void} */
    const toggle = ({ path }) => {
      if (!this.#opened.delete(nameOf(path))) this.#opened.set(nameOf(path), path);
      this.load().catch(report);
    };
    const commentsOpen = this.#top.querySelector("details")?.open ?? false;
    refill(
      this.#top,
      ...drawPending(this.route, commentsOpen),
      drawRisks(changes, (name) => this.openFile(name)),
      ...this.#notes.map((note) => h("p", { class: "callout note" }, note)),
      ...drawFolds(folds, new Set(this.#opened.keys()), toggle),
      omitted > 0 &&
        h(
          "p",
          { class: "callout note" },
          `That is too many to list: ${count(omitted, "file")} left out. "snapfs diff --all" has them.`,
        ),
    );
  }

  /**
   * @param {object} request
   * @param {number} reading
   * @returns {Promise<void>}
   */
  async #countLines(request, reading) {
    // The files in sight are asked for in the next frame, and should not wait for this.
    await new Promise((resolve) => setTimeout(resolve, 300));
    if (reading !== this.#readings) return;
    // Each file reports its own failure when it is read.
    const counted = await call("changes", { ...request, lines: true }).catch(() => null);
    if (!counted || reading !== this.#readings) return;
    const withLines = new Map(counted.changes.map((change) => [change.id, change]));
    for (const card of this.cards) card.change = withLines.get(card.change.id) ?? card.change;
    this.redraw(false);
    this.#changed();
  }
}
