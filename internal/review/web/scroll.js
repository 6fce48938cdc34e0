// Lets the diff be drawn piece by piece as it comes near, without moving what is in sight.

import { byId } from "./dom.js";

const pane = byId("pane");

/**
 * Returns the index of the first element that reaches into sight.
 * @param {ArrayLike<Element>} elements From top to bottom.
 * @returns {number}
 */
export function firstInSight(elements) {
  const top = pane.getBoundingClientRect().top + 12;
  let low = 0;
  let high = elements.length - 1;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((elements[middle]?.getBoundingClientRect().bottom ?? 0) > top) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * @param {Element} element
 * @returns {boolean} Whether any of it is in sight.
 */
export function isInSight(element) {
  const { top, bottom } = element.getBoundingClientRect();
  const sight = pane.getBoundingClientRect();
  return bottom > sight.top && top < sight.bottom;
}

/**
 * @param {Element} element
 * @returns {boolean} Whether it is in sight, but its start is not.
 */
export function isCutOff(element) {
  return isInSight(element) && element.getBoundingClientRect().top < pane.getBoundingClientRect().top;
}

/** @typedef {{element: Element | undefined, top: number}} Anchor */

/** @type {Anchor[]} What the running change is to leave in its place, best first. */
let anchors = [];

/**
 * Lets a change say where one of the elements that it has drawn anew belongs.
 * @param {Anchor} anchor
 * @returns {void}
 */
export function keepAt(anchor) {
  anchors.unshift(anchor);
}

/**
 * Runs a change to the diff, and scrolls by as much as that moved what is in sight.
 * Browsers' own anchoring gives up when the element in sight changes its size too.
 * @param {() => void} change
 * @returns {void}
 */
export function keepingPlace(change) {
  if (pane.scrollTop === 0) {
    change();
    return;
  }
  const file = pane.children[firstInSight(pane.children)];
  const chunks = file?.getElementsByClassName("chunk") ?? [];
  anchors = [chunks[firstInSight(chunks)], file].map((element) => ({
    element,
    top: element?.getBoundingClientRect().top ?? 0,
  }));
  change();
  const kept = anchors.find(({ element }) => element?.isConnected);
  const moved = kept?.element ? kept.element.getBoundingClientRect().top - kept.top : 0;
  if (Math.abs(moved) >= 1) pane.scrollTop += moved;
}

/** @type {WeakMap<Element, (near: boolean, height: number) => void>} */
const listeners = new WeakMap();

const observer = new IntersectionObserver(
  (entries) =>
    keepingPlace(() => {
      for (const { target, isIntersecting, boundingClientRect } of entries) {
        if (target.isConnected) listeners.get(target)?.(isIntersecting, boundingClientRect.height);
      }
    }),
  { root: pane, rootMargin: "600px 0px" },
);

/**
 * Calls the listener when an element comes near the part in sight, and when it leaves.
 * @param {Element} element
 * @param {(near: boolean, height: number) => void} listener
 * @returns {void}
 */
export function whenNear(element, listener) {
  listeners.set(element, listener);
  observer.observe(element);
}
