// Starts the page, and reads things again when they change.

import { oneAtATime } from "./api.js";
import { listen } from "./connection.js";
import { byId } from "./dom.js";
import { reloadHistory } from "./history.js";
import { showKeys } from "./keys.js";
import { addressOf, currentRoute } from "./route.js";
import { drawSandboxes } from "./sandboxes.js";
import { forgetSandbox, on, reload, state } from "./state.js";
import { selectInTimeline } from "./timeline.js";
import { reportInBackground, toast } from "./toast.js";
import { currentPane, refreshView, showView } from "./view.js";
import "./settings.js";

/**
 * A busy agent sends events all the time. Each part is read at its own pace, so that a
 * slow one, such as the status of a large project, holds up no other.
 * @param {() => Promise<unknown> | undefined} read
 * @param {number} pause
 * @returns {() => Promise<void>}
 */
function paced(read, pause) {
  return oneAtATime(async () => {
    await read()?.catch(reportInBackground);
  }, pause);
}

const readProject = paced(() => reload("sandboxes"), 500);
const readNews = paced(() => currentPane()?.offerNews(), 500);
const readsOfSandbox = [
  paced(reloadHistory, 200),
  paced(() => reload("marks"), 200),
  paced(() => reload("comments"), 200),
  paced(() => reload("status"), 1000),
];

/** @returns {void} */
function readAll() {
  readProject();
  if (currentRoute().sandbox === "") return;
  for (const read of readsOfSandbox) read();
}

/** @type {string | null} */
let shownSandbox = null;

/** @returns {void} */
function follow() {
  const { sandbox } = currentRoute();
  const other = sandbox !== shownSandbox;
  shownSandbox = sandbox;
  if (other) forgetSandbox();
  showView();
  if (other) readAll();
  drawSandboxes();
  selectInTimeline();
}

/**
 * @param {string} sandbox The one that changed, or "" if any may have.
 * @returns {void}
 */
function hear(sandbox) {
  const route = currentRoute();
  const own = sandbox === "" || sandbox === route.sandbox;
  if (own) readAll();
  else readProject();
  if (own || sandbox === route.arg) readNews();
}

/** @returns {void} */
function refreshAll() {
  refreshView();
  readAll();
}

/**
 * Moves to another sandbox if the project had none, or the one shown has been removed.
 * @returns {void}
 */
function keepToLiveSandbox() {
  const { sandbox } = currentRoute();
  if (state.sandboxes?.some(({ id }) => id === sandbox)) return;
  const next = state.sandboxes?.[0]?.id ?? "";
  if (sandbox !== "") toast("The sandbox that was shown has been removed.");
  if (next !== sandbox) location.replace(addressOf("uncommitted", "", next));
}

/**
 * Only a mount tells of its changes unasked, so a sandbox of another kind is looked at.
 * @returns {void}
 */
function poll() {
  const shown = state.sandboxes?.find(({ id }) => id === currentRoute().sandbox);
  if (shown && shown.strategy !== "snapshot" && !document.hidden) readNews();
}

setInterval(poll, 3000);
// The person may have edited the source in another window.
addEventListener("focus", readAll);
on(["sandboxes"], keepToLiveSandbox);
addEventListener("hashchange", follow);
byId("help").addEventListener("click", showKeys);
on(["decided"], refreshAll);
follow();
listen(hear, refreshAll);
