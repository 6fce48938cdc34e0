// Listens for the daemon's events, and says so when it or the page's server has gone.

import { call } from "./api.js";
import { button, byId, fill, h } from "./dom.js";
import { report } from "./toast.js";

/**
 * @param {(sandbox: string) => void} changed Called when that sandbox has changed.
 * @param {() => void} returned Called when the connection is back after a break.
 * @returns {void}
 */
export function listen(changed, returned) {
  const banner = byId("connection");
  /** @type {"up" | "daemon" | "server"} What has gone. */
  let gone = "up";

  const events = new EventSource("events");
  events.addEventListener("change", ({ data }) => changed(data));
  events.addEventListener("ready", () => {
    fill(banner);
    if (gone === "up") changed("");
    else returned();
    gone = "up";
  });
  events.addEventListener("gone", () => {
    if (gone === "daemon") return;
    gone = "daemon";
    const start = button("Start it again", () => call("start", {}).catch(report), { class: "small" });
    fill(banner, h("span", {}, "The snapfs daemon has stopped, so what you see may be out of date."), start);
  });
  events.addEventListener("error", () => {
    if (gone === "server") return;
    gone = "server";
    fill(banner, h("span", {}, '"snapfs review" has stopped. Run it again, and open the address that it prints.'));
  });
}
