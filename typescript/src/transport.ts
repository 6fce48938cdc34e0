/** HTTP over the unix socket of a store's owner. */

import { once } from "node:events";
import { open } from "node:fs/promises";
import http from "node:http";
import net from "node:net";
import path from "node:path";
import querystring from "node:querystring";
import { buffer } from "node:stream/consumers";
import { hasCode, SnapfsError, unavailable } from "./errors.js";
import type { Program } from "./program.js";

const MAX_ADDRESS = 103;
/** The headers have room for many long notes. */
const MAX_HEADERS = 1 << 20;
const ATTEMPTS = 3;

type Body = string | Uint8Array;

export class Transport {
  constructor(
    private readonly store: string,
    private readonly program: Program,
    private readonly onNote: (note: string) => void,
  ) {}

  /** Makes a call, and returns all of its answer. */
  exchange(target: string, body: Body, signal?: AbortSignal): Promise<Buffer> {
    return buffer(this.stream(target, body, signal));
  }

  /** Makes a call, and yields its answer in pieces. */
  async *stream(target: string, body: Body, signal?: AbortSignal): AsyncGenerator<Buffer, void> {
    const response = await this.open(target, body, signal);
    try {
      yield* response;
    } catch (error) {
      throw cutShort(error, signal);
    }
    this.passNotes(response.trailersDistinct);
  }

  /** Makes a call whose answer is one line, and whose connection stays open until it is released. */
  async hold(target: string, body: Body): Promise<{ line: string; release(): void }> {
    const response = await this.open(target, body);
    const line = await whole(firstLine(response));
    return { line, release: () => response.destroy() };
  }

  private async open(target: string, body: Body, signal?: AbortSignal): Promise<http.IncomingMessage> {
    for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
      const socket = await this.connect();
      const response = socket && (await whole(post(socket, target, body, signal), signal));
      // Only 503 promises that nothing was done: the owner is leaving.
      if (!response || response.statusCode === 503) {
        socket?.destroy();
        await this.program.startDaemon();
        continue;
      }
      this.passNotes(response.headersDistinct);
      if (response.statusCode !== 200) {
        throw new SnapfsError(JSON.parse(String(await whole(buffer(response), signal))).error);
      }
      return response;
    }
    throw unavailable(`nothing answers for the store ${JSON.stringify(this.store)}`);
  }

  /** Connects to the owner, if there is one. */
  private async connect(): Promise<net.Socket | undefined> {
    const address = path.join(this.store, "daemon.sock");
    try {
      if (Buffer.byteLength(address) <= MAX_ADDRESS) {
        return await connectTo(address);
      }
      const directory = await open(this.store);
      return await connectTo(`/proc/self/fd/${directory.fd}/daemon.sock`).finally(() => directory.close());
    } catch (error) {
      if (hasCode(error, "ENOENT", "ECONNREFUSED")) {
        return undefined;
      }
      throw unavailable(`cannot reach the store ${JSON.stringify(this.store)}: ${error}`, error);
    }
  }

  private passNotes(headers: NodeJS.Dict<string[]>): void {
    for (const note of headers["snapfs-note"] ?? []) {
      this.onNote(querystring.unescape(note));
    }
  }
}

async function connectTo(address: string): Promise<net.Socket> {
  const socket = net.connect(address);
  await once(socket, "connect");
  // An error that comes before the request has taken the socket over must not end the process.
  return socket.on("error", () => {});
}

function post(socket: net.Socket, target: string, body: Body, signal?: AbortSignal): Promise<http.IncomingMessage> {
  return new Promise((resolve, reject) => {
    const options = { method: "POST", host: "snapfs", path: `/v1/${target}`, maxHeaderSize: MAX_HEADERS, signal };
    const request = http.request({ ...options, createConnection: () => socket }, resolve);
    request.on("error", reject).end(body);
  });
}

function firstLine(response: http.IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    let text = "";
    response.setEncoding("utf8").on("error", reject);
    response.on("data", (chunk: string) => {
      text += chunk;
      if (text.endsWith("\n")) {
        resolve(text);
      }
    });
  });
}

/** Waits for a part of an answer, which may never come. */
function whole<T>(part: Promise<T>, signal?: AbortSignal): Promise<T> {
  return part.catch((error) => Promise.reject(cutShort(error, signal)));
}

function cutShort(error: unknown, signal?: AbortSignal): unknown {
  if (signal?.aborted) {
    return signal.reason;
  }
  const doubt = `the answer was cut short, and the call may or may not have been carried out (${error})`;
  return unavailable(`${doubt}; "snapfs status" shows the sandbox's state`, error);
}
