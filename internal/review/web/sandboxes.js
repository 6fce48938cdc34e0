// The project's sandboxes, and the views of the present one that are not in its timeline.

import { byId, h, refill } from "./dom.js";
import { count } from "./phrases.js";
import { addressOf, currentRoute } from "./route.js";
import { on, state } from "./state.js";

/**
 * @param {string} address
 * @param {boolean} current
 * @param {string} name
 * @param {string} aside
 * @returns {HTMLElement}
 */
function link(address, current, name, aside) {
  return h(
    "a",
    { href: address, "aria-current": current && "true" },
    h("span", { class: "what" }, name),
    h("span", { class: "facts" }, aside),
  );
}

/**
 * @param {Sandbox} sandbox
 * @param {Route} route
 * @returns {HTMLElement}
 */
function drawSandbox(sandbox, route) {
  const current = sandbox.id === route.sandbox;
  const comparing = route.kind === "against" && route.arg === sandbox.id;
  const compare = { class: "compare", href: addressOf("against", sandbox.id), "aria-label": `Compare with ${sandbox.name}` };
  return h(
    "li",
    { title: sandbox.problem ?? (sandbox.parent && `A fork of ${sandbox.parent}`) },
    link(
      addressOf("uncommitted", "", sandbox.id),
      current,
      sandbox.name,
      sandbox.problem ? "has a problem" : count(sandbox.files, "file"),
    ),
    !current && h("a", { ...compare, "aria-current": comparing && "true" }, "Compare"),
  );
}

/** @returns {void} */
export function drawSandboxes() {
  const route = currentRoute();
  refill(byId("sandboxes"), ...(state.sandboxes ?? []).map((sandbox) => drawSandbox(sandbox, route)));

  const { reviewed } = state.marks;
  const running = state.status?.running_steps ?? 0;
  const conflicts = state.status?.conflicts.length ?? 0;
  const views = [
    link(addressOf("uncommitted"), route.kind === "uncommitted", "All uncommitted", running > 0 ? `${running} running` : ""),
    !!reviewed && link(addressOf("since", reviewed), route.kind === "since", "Since the last review", `at ${reviewed}`),
    conflicts > 0 && link(addressOf("conflicts"), route.kind === "conflicts", "Conflicts", String(conflicts)),
  ];
  refill(byId("views"), ...views.map((view) => view && h("li", {}, view)));
}

on(["sandboxes", "status", "marks"], drawSandboxes);
