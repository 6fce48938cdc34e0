// The buttons at the top of the page: the layout, the theme and a narrow window's panels.

import { byId } from "./dom.js";
import { announce, state } from "./state.js";
import { closePanels } from "./view.js";

/**
 * Connects a button that is on or off. Until it is pressed, it follows a media query.
 * @param {string} id
 * @param {string} query
 * @param {(on: boolean) => void} apply
 * @returns {void}
 */
function connect(id, query, apply) {
  const control = byId(id);
  const media = matchMedia(query);
  const update = () => {
    control.ariaPressed = localStorage.getItem(id) ?? String(media.matches);
    apply(control.ariaPressed === "true");
  };
  control.addEventListener("click", () => {
    localStorage.setItem(id, String(control.ariaPressed !== "true"));
    update();
  });
  media.addEventListener("change", update);
  update();
}

connect("layout", "(min-width: 1600px)", (on) => {
  state.split = on;
  announce("split");
});
connect("theme", "(prefers-color-scheme: dark)", (on) => {
  document.documentElement.style.colorScheme = on ? "dark" : "light";
});

for (const control of document.querySelectorAll("[data-panel]")) {
  control.addEventListener("click", () => {
    const wasOpen = control.ariaExpanded === "true";
    closePanels();
    if (wasOpen) return;
    control.ariaExpanded = "true";
    document.body.dataset.open = control.getAttribute("data-panel") ?? "";
  });
}

// Side by side, a selection stays within the side in which it began.
byId("pane").addEventListener("mousedown", ({ target }) => {
  byId("pane").dataset.selecting = target instanceof Element && target.closest(".split > .old") ? "old" : "new";
});
