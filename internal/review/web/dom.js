// Makes elements. All text goes in as text nodes, so nothing of a user's is ever markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | boolean | undefined | (() => unknown)>} Attributes */

// Controls, and the characters that reorder or hide the text around them.
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point.
const HIDDEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060\u2066-\u2069\ufeff]/g;

/**
 * Spells out the characters that could not be seen.
 * @param {string} text
 * @returns {string}
 */
export function visible(text) {
  return text.replace(HIDDEN, (c) => {
    if (c === "\r") return "␍";
    return `⟨U+${c.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}⟩`;
  });
}

/**
 * Makes an element. An attribute such as `onclick` takes a function.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), () => value());
    else if (typeof value === "string") element.setAttribute(name, value);
    else if (value) element.setAttribute(name, "");
  }
  if (children.length > 0) fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {...Child} children
 * @returns {void}
 */
export function fill(element, ...children) {
  const nodes = [];
  for (const child of children) {
    if (child) nodes.push(typeof child === "string" ? visible(child) : child);
  }
  element.replaceChildren(...nodes);
}

/**
 * Is `fill` for a part that is drawn again while a person may be in it. The control
 * with the focus is found again by its `data-key`, its address or its text.
 * @param {Element} element
 * @param {...Child} children
 * @returns {void}
 */
export function refill(element, ...children) {
  /** @type {(control: Element) => string | null} */
  const identify = (control) => control.getAttribute("data-key") ?? control.getAttribute("href") ?? control.textContent;
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  fill(element, ...children);
  if (!focused) return;
  for (const control of element.querySelectorAll("a, button, summary")) {
    if (control instanceof HTMLElement && identify(control) === identify(focused)) control.focus({ preventScroll: true });
  }
}

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {Attributes} [attributes]
 * @returns {HTMLButtonElement}
 */
export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/**
 * Returns one of the elements of index.html.
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Makes the panel that stands in place of a diff when there is none to show.
 * @param {string} title
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function blank(title, ...children) {
  return h("div", { class: "blank" }, h("h2", {}, title), ...children);
}
