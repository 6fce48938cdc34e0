/** Collects what a program writes. */

import { execFile } from "node:child_process";
import { closeSync, constants, openSync } from "node:fs";
import net from "node:net";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { inheritable } from "./environment.js";
import { unavailable } from "./errors.js";

/** A named pipe, and what has come through it. Node's own pipes are sockets, with which `>/dev/stderr` fails. */
export class Output {
  /** The end for the program. */
  readonly fd: number;
  /** Says that more came than the limit allows. */
  truncated = false;
  readonly #reader: net.Socket;
  #chunks: Buffer[] = [];
  #room: number;

  static async make(path: string, limit = Number.POSITIVE_INFINITY): Promise<Output> {
    await promisify(execFile)("mkfifo", [path], { env: inheritable() }).catch((error) => {
      throw unavailable(`cannot make a pipe for a command's output: ${error}`, error);
    });
    return new Output(path, limit);
  }

  private constructor(path: string, limit: number) {
    this.#room = limit;
    this.#reader = new net.Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
    this.fd = openSync(path, constants.O_WRONLY);
    this.#reader.on("data", (chunk: Buffer) => this.#keep(chunk));
  }

  #keep(chunk: Buffer): void {
    const kept = chunk.subarray(0, this.#room);
    this.truncated ||= kept.length < chunk.length;
    this.#room -= kept.length;
    if (kept.length > 0) {
      this.#chunks.push(kept);
    }
  }

  /**
   * Returns what was written, once the program has ended. It does not wait for the end of the pipe, which a
   * process in the background may keep open; what that writes later is dropped.
   */
  async finish(): Promise<Buffer> {
    closeSync(this.fd);
    // Between two of these, the event loop reads what is left in the pipe.
    await setImmediate();
    await setImmediate();
    this.#room = 0;
    this.#reader.unref();
    return Buffer.concat(this.#chunks.splice(0));
  }
}
