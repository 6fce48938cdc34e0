// What the page shows is in its address, so that reloading and going back work.

/** @type {RouteKind[]} */
const KINDS = ["uncommitted", "since", "step", "turn", "against", "landing", "conflicts"];

/** @returns {Route} */
export function currentRoute() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const kind = KINDS.find((name) => fields.has(name)) ?? "uncommitted";
  return { sandbox: fields.get("sandbox") ?? document.body.dataset.sandbox ?? "", kind, arg: fields.get(kind) ?? "" };
}

/**
 * @param {RouteKind} kind
 * @param {string | number} [arg]
 * @param {string} [sandbox]
 * @returns {string}
 */
export function addressOf(kind, arg = "", sandbox = currentRoute().sandbox) {
  return `#${new URLSearchParams({ sandbox, [kind]: String(arg) })}`;
}

/**
 * @param {RouteKind} kind
 * @param {string | number} [arg]
 * @returns {void}
 */
export function go(kind, arg) {
  location.hash = addressOf(kind, arg);
}

/**
 * Returns what a route compares. A landing's scope comes from its preview instead.
 * @param {Route} route
 * @returns {Scope}
 */
export function scopeOf({ sandbox, kind, arg }) {
  if (kind === "since") return { sandbox, from: arg };
  if (kind === "step") return { sandbox, of: arg };
  if (kind === "turn") return { sandbox, turn: arg };
  if (kind === "against") return { sandbox, against: arg };
  return { sandbox };
}
