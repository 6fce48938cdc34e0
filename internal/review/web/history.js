// Reads a sandbox's checkpoints into the state: the newest first, then the rest. The
// size of a step is costly, so it is read only for those that come into sight.

import { call } from "./api.js";
import { currentRoute } from "./route.js";
import { announce, state } from "./state.js";

const PAGE = 40;

/**
 * Reads part of the log. An answer about a sandbox that was left goes to its old map.
 * @param {{limit?: number, until?: string, summaries?: boolean}} part
 * @returns {Promise<void>}
 */
async function read(part) {
  const { checkpoints } = state.history;
  for (const checkpoint of await call("log", { sandbox: currentRoute().sandbox, ...part })) {
    const known = checkpoints.get(checkpoint.number);
    if (!known?.summary || checkpoint.summary) checkpoints.set(checkpoint.number, checkpoint);
  }
  announce("history");
}

/**
 * Reads the checkpoints and turns that the state lacks.
 * @returns {Promise<void>}
 */
export async function reloadHistory() {
  const { history } = state;
  await read({ limit: PAGE, summaries: true });
  let missing = 0;
  for (const number of history.checkpoints.keys()) missing = Math.max(missing, number);
  const absent = missing + 1 - history.checkpoints.size;
  while (history.checkpoints.has(missing)) missing--;
  if (absent > 0 && history === state.history) await read({ until: String(missing), limit: absent });

  if (![...history.checkpoints.values()].some((checkpoint) => checkpoint.turn)) return;
  const turns = await call("turns", { sandbox: currentRoute().sandbox });
  if (history !== state.history) return;
  history.turns = new Map(turns.map((turn) => [turn.number, turn]));
  announce("history");
}

/**
 * Reads the sizes of a checkpoint and of those just before it.
 * @param {number} number
 * @returns {Promise<void>}
 */
export function readSizes(number) {
  return read({ until: String(number), limit: PAGE, summaries: true });
}
