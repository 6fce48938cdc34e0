import { existsSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { defaultSettings, defaultStore, environ } from "./environment.js";
import { SnapfsError } from "./errors.js";
import { flags, Program } from "./program.js";
import { Sandbox } from "./sandbox.js";
import { Transport } from "./transport.js";
import type * as wire from "./wire.js";

const WAIT_MS = 60_000;

export interface ClientOptions {
  /** The store's directory; by default that of the command line. */
  store?: string;
  /** The user's settings; by default those of the command line. */
  config?: string;
  /** The program snapfs; by default the one on PATH. */
  program?: string;
  /** Hears warnings and hints. By default they go to standard error. */
  on_note?: (note: string) => void;
}

export interface EventsOptions extends Omit<wire.EventsRequest, "wait_ms"> {
  /** With false, the stream ends after the events that there are already. */
  follow?: boolean;
  /** Ends the stream, by throwing its reason. */
  signal?: AbortSignal;
}

/** The way to one store. It holds nothing open, and starts the store's daemon when that is needed. */
export class Client {
  readonly store: string;
  /** @internal */
  readonly caller: wire.Caller;
  /** @internal */
  readonly program: Program;
  /** @internal */
  readonly transport: Transport;

  constructor(options: ClientOptions = {}) {
    const config = options.config === undefined ? undefined : path.resolve(options.config);
    if (config && !existsSync(config)) {
      throw new SnapfsError({ kind: "not_found", message: `there are no settings at ${JSON.stringify(config)}` });
    }
    this.store = path.resolve(options.store || defaultStore());
    this.caller = { home: homedir(), config: config ?? defaultSettings() };
    this.program = new Program(options.program ?? "snapfs", flags({ store: this.store, config }));
    this.transport = new Transport(this.store, this.program, options.on_note ?? ((note) => console.warn(`snapfs: ${note}`)));
  }

  /** Makes any call of the HTTP API that takes and gives JSON. */
  async call<Name extends keyof wire.Calls>(
    name: Name,
    request: wire.Calls[Name]["request"],
    signal?: AbortSignal,
  ): Promise<wire.Calls[Name]["result"]> {
    return JSON.parse(String(await this.transport.exchange(name, JSON.stringify(request), signal)));
  }

  /** Makes any call that gives raw content, and yields that in pieces. */
  download<Name extends keyof wire.Downloads>(name: Name, request: wire.Downloads[Name]): AsyncIterable<Buffer> {
    return this.transport.stream(name, JSON.stringify(request));
  }

  /** Isolates a directory, container:NAME, sqlite:FILE or a PostgreSQL URL. */
  async create(source: wire.Text, options: Omit<wire.CreateRequest, "source"> = {}): Promise<Sandbox> {
    return new Sandbox(
      this,
      await this.call("create", { ...this.caller, cwd: process.cwd(), environ: environ(), ...options, source }),
    );
  }

  /** Returns the sandbox with that name or id, and mounts it if need be. */
  async open(name: string): Promise<Sandbox> {
    const info = await this.call("locate", { sandbox: name });
    return new Sandbox(this, info.path && !info.mounted ? await this.call("mount", { sandbox: info.id }) : info);
  }

  /** Returns every sandbox of the store, mounted or not. */
  async sandboxes(): Promise<Sandbox[]> {
    return (await this.call("list", {})).map((info) => new Sandbox(this, info));
  }

  /** Frees what nothing needs. */
  gc(options: wire.CollectRequest = {}): Promise<wire.Collected> {
    return this.call("gc", options);
  }

  /** Checks the store. Damage is in the result. */
  fsck(options: wire.CheckRequest = {}): Promise<wire.Checked> {
    return this.call("fsck", options);
  }

  /**
   * Yields the events after a cursor. One of the kind "reset" says that earlier events are not known, so that
   * all must be read again. It is the first without a cursor, and comes after a restart of the daemon.
   */
  async *events({ follow = true, signal, after, ...rest }: EventsOptions = {}): AsyncGenerator<wire.Event, void> {
    do {
      const got = await this.call("events", { ...rest, after, wait_ms: follow ? WAIT_MS : 0 }, signal);
      after = got.cursor;
      if (got.reset) {
        yield { cursor: after, kind: "reset", time: new Date().toISOString(), sandbox: "", sandbox_id: "", checkpoint: 0 };
      }
      yield* got.events ?? [];
    } while (follow);
  }
}
