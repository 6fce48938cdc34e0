/**
 * Sandboxes in which every tool call is recorded and can be taken back.
 *
 * This is a client of a store's owner, and needs the snapfs program on PATH. Options and results have the fields
 * of the HTTP API, whose types are in `wire`.
 */

export { Client, type ClientOptions, type EventsOptions } from "./client.js";
export { SnapfsError } from "./errors.js";
export type { CommandOptions, Ended, RunOptions } from "./program.js";
export { Remote, type RemoteOptions, type Transfer } from "./remote.js";
export { type Command, type Outcome, type Recorded, type Rev, Sandbox } from "./sandbox.js";
export { bytesOf, stringOf } from "./text.js";
export type * as wire from "./wire.js";
export type { Change, Checkpoint, Text } from "./wire.js";
