/** The program snapfs, which starts the daemon and runs commands. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, statSync } from "node:fs";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { inheritable, type Variables } from "./environment.js";
import { SnapfsError, unavailable } from "./errors.js";
import { Output } from "./output.js";
import type * as wire from "./wire.js";

/** Where and how a command runs. */
export interface CommandOptions extends Pick<wire.Execution, "in" | "network" | "trust_devcontainer"> {
  /** Adds to this process's environment, of which a container gets nothing else. undefined takes a variable away. */
  env?: Variables;
  /** Ends all of the command's processes after this long, with the status 124. */
  timeout_ms?: number;
  /** Sends the command SIGTERM. */
  signal?: AbortSignal;
  /** Runs in the sandbox's own directory, and not at the source's path. */
  no_remap?: boolean;
}

export interface RunOptions extends CommandOptions, Pick<wire.BeginStepRequest, "tool" | "message"> {
  /** The working directory, relative to the sandbox's root. */
  cwd?: string;
  input?: string | Uint8Array;
  /** With "merged", stdout has both streams in their order. With "inherit" they go to this process's. */
  output?: "separate" | "merged" | "inherit";
  /** How many bytes of each stream are kept; by default all. */
  max_output?: number;
  rollback_on_failure?: boolean;
  /** Refuses writes outside the sandbox, the temporary directories and `allow_write`. */
  confine?: boolean;
  allow_write?: string[];
}

/** How a command ended. */
export interface Ended {
  exit_code: number;
  timed_out: boolean;
  stdout: Buffer;
  stderr: Buffer;
  /** Says that there was more output than `max_output`. */
  truncated: boolean;
}

/** How the program snapfs ended. Its status is null after a signal. */
type Exit = Pick<Ended, "stdout" | "stderr" | "truncated"> & { status: number | null };

/** What "snapfs run --result" writes. A run in a throw-away copy has no checkpoint. */
type RunFile = wire.Checkpoint & { exit_code: number; timed_out: boolean; error?: string };

const KIND_OF_STATUS: Record<number, wire.Kind> = { 2: "invalid", 3: "conflict" };

export class Program {
  constructor(
    private readonly file: string,
    /** The flags that choose the store and the settings. */
    private readonly globalFlags: string[],
  ) {}

  async startDaemon(): Promise<void> {
    const exit = await inScratch((scratch) => this.start(["ls"], {}, scratch));
    if (exit.status !== 0) {
      throw unavailable(complaint(exit));
    }
  }

  /** Runs a command of snapfs that takes a sandbox, and returns its JSON. */
  async ask<T>(command: string, args: string[], options: CommandOptions): Promise<T> {
    const exit = await inScratch((scratch) =>
      this.start([command, "--json", ...commandFlags(options), ...args], options, scratch),
    );
    if (exit.status !== 0) {
      throw new SnapfsError({ kind: KIND_OF_STATUS[exit.status ?? 1] ?? "failed", message: complaint(exit) });
    }
    return JSON.parse(String(exit.stdout));
  }

  /** Runs "snapfs run". Here the `cwd` of the options is absolute. */
  run(args: string[], options: RunOptions): Promise<Ended & { checkpoint: wire.Checkpoint }> {
    return inScratch(async (scratch) => {
      const file = path.join(scratch, "result");
      const exit = await this.start(["run", `--result=${file}`, ...runFlags(options), ...args], options, scratch);
      const written = await readFile(file, "utf8").catch(() => "");
      const result: RunFile | undefined = written ? JSON.parse(written) : undefined;
      if (!result || result.error) {
        throw new SnapfsError({ kind: "failed", message: result?.error ?? complaint(exit) });
      }
      const { timed_out, ...checkpoint } = result;
      const { stdout, stderr, truncated } = exit;
      return { exit_code: result.exit_code, timed_out, stdout, stderr, truncated, checkpoint };
    });
  }

  private async start(args: string[], options: RunOptions, scratch: string): Promise<Exit> {
    const names = { separate: ["stdout", "stderr"], merged: ["stdout"], inherit: [] }[options.output ?? "separate"];
    const outputs: Output[] = [];
    let status: number | null;
    let written: Buffer[];
    try {
      for (const name of names) {
        outputs.push(await Output.make(path.join(scratch, name), options.max_output));
      }
      status = await this.spawn(args, options, outputs[0]?.fd, outputs.at(-1)?.fd);
    } finally {
      written = await Promise.all(outputs.map((output) => output.finish()));
    }
    const [stdout = Buffer.alloc(0), stderr = Buffer.alloc(0)] = written;
    return { status, stdout, stderr, truncated: outputs.some((output) => output.truncated) };
  }

  private async spawn(args: string[], options: RunOptions, stdout?: number, stderr?: number): Promise<number | null> {
    options.signal?.throwIfAborted();
    const child = spawn(this.locate(), [...this.globalFlags, ...args], {
      // From outside the sandbox, paths start at its root.
      cwd: options.cwd ?? "/",
      env: { ...inheritable(), ...options.env },
      stdio: [options.input === undefined ? "ignore" : "pipe", stdout ?? "inherit", stderr ?? "inherit"],
    });
    // A command need not read its input.
    child.stdin?.on("error", () => {}).end(options.input);
    const stop = (): boolean => child.kill();
    options.signal?.addEventListener("abort", stop);
    try {
      const [status] = await once(child, "exit");
      return status;
    } catch (error) {
      throw unavailable(`cannot start ${JSON.stringify(this.file)}: ${error}`, error);
    } finally {
      options.signal?.removeEventListener("abort", stop);
    }
  }

  /** Finds the program by this process's PATH and directory, since a command may be given others. */
  private locate(): string {
    const directories = this.file.includes("/") ? ["."] : (process.env.PATH ?? "").split(":");
    const found = directories.map((directory) => path.resolve(directory, this.file)).find(isProgram);
    if (!found) {
      throw unavailable(`cannot find the program ${JSON.stringify(this.file)}; install snapfs, or give its path as "program"`);
    }
    return found;
  }
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

async function inScratch<T>(use: (directory: string) => Promise<T>): Promise<T> {
  const directory = await mkdtemp(path.join(tmpdir(), "snapfs-"));
  return use(directory).finally(() => rm(directory, { recursive: true, force: true }));
}

function complaint(exit: Exit): string {
  return String(exit.stderr).trim() || String(exit.stdout).trim() || `snapfs ended with status ${exit.status}`;
}

/** Spells options as flags: `{dry_run: true, hunk: ["a", "b"]}` is `--dry-run --hunk=a --hunk=b`. */
export function flags(options: Record<string, string | boolean | string[] | null | undefined>): string[] {
  return Object.entries(options).flatMap(([name, value]) => {
    const flag = `--${name.replaceAll("_", "-")}`;
    if (typeof value === "boolean") {
      return value ? [flag] : [];
    }
    return [value ?? []].flat().map((each) => `${flag}=${each}`);
  });
}

function commandFlags({ env = {}, timeout_ms, network, trust_devcontainer, no_remap, ...rest }: CommandOptions): string[] {
  // Variables go by name alone, so that no value shows in the list of processes.
  const names = Object.keys(env).filter((name) => env[name] !== undefined);
  const timeout = timeout_ms === undefined ? undefined : `${timeout_ms}ms`;
  return flags({ in: rest.in, env: names, timeout, network, trust_devcontainer, no_remap });
}

function runFlags(options: RunOptions): string[] {
  const { tool, message, rollback_on_failure, confine } = options;
  const allow_write = options.allow_write?.map((allowed) => path.resolve(allowed));
  return [...commandFlags(options), ...flags({ tool, message, rollback_on_failure, confine, allow_write })];
}
