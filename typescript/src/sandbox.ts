import { realpath, stat } from "node:fs/promises";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import type { Client } from "./client.js";
import { environ } from "./environment.js";
import { invalid, SnapfsError } from "./errors.js";
import { isWithin } from "./paths.js";
import { type CommandOptions, type Ended, flags, type RunOptions } from "./program.js";
import { bytesOf, stringOf } from "./text.js";
import type * as wire from "./wire.js";

/** A checkpoint, its number, a tag, or "base". */
export type Rev = { number: number } | number | string;

/** A program with its arguments, or a script for sh. */
export type Command = string | string[];

/** The result of a commit, an undo, an update or a take. It has a checkpoint's fields if one was added. */
export type Outcome = wire.Outcome & { changes: wire.Change[] };

/** A step, and what it changed. */
export interface Recorded {
  checkpoint: wire.Checkpoint;
  changes: wire.Change[];
}

/** The fields of a request, without those that the sandbox and the other arguments supply. */
type Options<Request, Given extends keyof Request = never> = Omit<Request, keyof wire.Target | Given>;

/** What to compare: by default the base with the present state. */
type Comparison = Options<wire.DiffRequest, "from" | "to" | "of"> & { from?: Rev; to?: Rev; of?: Rev };

type CommitOptions = Options<wire.CommitRequest, "trial"> & {
  /** A script for sh that must pass first, in a throw-away copy of the merged result. */
  check?: string;
  check_options?: CommandOptions;
};

/**
 * A named, writable view of a source, with its own history. Paths are relative to its root.
 * It lasts until `cleanup`, and not only as long as this object or this process.
 */
export class Sandbox {
  readonly name: string;
  /** It serves in place of the name, and is never given to another sandbox. */
  readonly id: string;
  readonly resource_id: string;
  readonly strategy: string;
  readonly source: string;
  /** Its directory, or "" if it is not one. */
  path: string;

  /** Use a client's `create`, `open` or `sandboxes` instead. */
  constructor(
    readonly client: Client,
    info: wire.Sandbox,
  ) {
    this.name = info.name;
    this.id = info.id;
    this.resource_id = info.resource_id;
    this.strategy = info.strategy;
    this.source = stringOf(info.source);
    this.path = stringOf(info.path);
  }

  #call<Name extends keyof wire.Calls>(name: Name, request: wire.Calls[Name]["request"]): Promise<wire.Calls[Name]["result"]> {
    return this.client.call(name, { ...request, sandbox: this.id });
  }

  /** Returns a file's content, or a query's rows as JSON. */
  async read(path: wire.Text, rev?: Rev): Promise<Buffer> {
    return buffer(this.client.download("read", { sandbox: this.id, path, rev: optionalRev(rev) }));
  }

  /** Replaces or makes a file. In a database, the content is a statement. */
  async write(path: wire.Text, content: string | Uint8Array): Promise<wire.Change> {
    if (typeof content !== "string" && !(content instanceof Uint8Array)) {
      throw invalid("the content must be a string or a Uint8Array");
    }
    const query = `sandbox=${encodeURIComponent(this.id)}&path=${bytesOf(path).toString("hex").replace(/../g, "%$&")}`;
    return JSON.parse(String(await this.client.transport.exchange(`write?${query}`, content)));
  }

  /** Runs one statement in a database, as a step. */
  sql(statement: string, options: Options<wire.SQLRequest, "statement"> = {}): Promise<wire.Rows> {
    return this.#call("sql", { ...options, statement });
  }

  status(): Promise<wire.Status> {
    return this.#call("status", {});
  }

  /** Lists changes. With `hunks`, each has the parts from which `commit` and `rollback` can choose. */
  async diff(options: Comparison = {}): Promise<wire.Change[]> {
    return (await this.#call("diff", comparison(options))).changes ?? [];
  }

  /** Returns what `diff` lists as a patch that git applies. */
  async patch(options: Comparison = {}): Promise<Buffer> {
    return buffer(this.client.download("patch", { ...comparison(options), sandbox: this.id }));
  }

  /** Merges the changes into the source: all, or with a conflict none. A `branch` gets this process's git identity. */
  async commit({ check, check_options = {}, ...request }: CommitOptions = {}): Promise<Outcome> {
    if (request.plan === "") {
      throw invalid("the plan is empty; only a dry run gives one");
    }
    if (check === undefined) {
      return outcome(await this.#call("commit", { environ: request.branch ? environ() : undefined, ...request }));
    }
    const args = [...flags({ sandbox: this.id, check }), ...commitArguments(request)];
    return outcome(await this.client.program.ask("commit", args, check_options));
  }

  /** Merges the source's newer changes in. Conflicts are in the outcome. */
  async update(): Promise<Outcome> {
    return outcome(await this.#call("update", {}));
  }

  /** Merges in another sandbox's changes as a step, or with a conflict none. */
  async take(other: Sandbox | string, options: Options<wire.TakeRequest, "from"> = {}): Promise<Outcome> {
    return outcome(await this.#call("take", { ...options, from: typeof other === "string" ? other : other.id }));
  }

  /** Saves the present state durably. */
  checkpoint(options: Options<wire.CheckpointRequest> = {}): Promise<wire.Checkpoint> {
    return this.#call("checkpoint", options);
  }

  /** Puts a state back, after saving unsaved work as a checkpoint. */
  async restore(rev: Rev, options: Options<wire.RestoreRequest, "rev"> = {}): Promise<Outcome> {
    return outcome(await this.#call("restore", { changes: true, ...options, rev: revText(rev) }));
  }

  /** Drops some paths or hunks, or all that is uncommitted. */
  rollback(options: Options<wire.RestoreRequest, "rev"> = {}): Promise<Outcome> {
    return this.restore("base", options);
  }

  /** Reverses one checkpoint, by default the last step that changed something, and keeps later work. */
  async undo(rev?: Rev): Promise<Outcome> {
    return outcome(await this.#call("undo", { rev: optionalRev(rev) }));
  }

  /** Takes back all of an agent's turn, and keeps later work. */
  async undoTurn(turn: wire.Turn | number | "last" = "last"): Promise<Outcome> {
    return outcome(await this.#call("undo", { turn: revText(turn) }));
  }

  /** Returns the history, oldest first. */
  async log(options: Options<wire.LogRequest, "until"> & { until?: Rev } = {}): Promise<wire.Checkpoint[]> {
    return this.#call("log", { ...options, until: optionalRev(options.until) });
  }

  /** Returns the turns that agents' hooks have recorded, oldest first. */
  turns(options: Options<wire.LogRequest> = {}): Promise<wire.Turn[]> {
    return this.#call("turns", options);
  }

  /** Returns each line of a file with the checkpoint that last changed it. */
  async blame(path: wire.Text, rev?: Rev): Promise<wire.Blame> {
    return this.#call("blame", { path, rev: optionalRev(rev) });
  }

  /** Tags a checkpoint that exists, by default the newest. */
  async tag(name: string, rev?: Rev): Promise<wire.Checkpoint> {
    return this.#call("tag", { name, rev: optionalRev(rev) });
  }

  /** Leaves a remark on a file or its lines, for the agent's next prompt. */
  comment(path: wire.Text, text: string, options: Options<wire.CommentRequest, "path" | "text"> = {}): Promise<wire.Comment> {
    return this.#call("comment", { ...options, path, text });
  }

  /** Returns the comments that have not reached the agent, oldest first. */
  comments(): Promise<wire.Comment[]> {
    return this.#call("comments", {});
  }

  /** Closes all of these comments, or none. */
  withdraw(...ids: number[]): Promise<wire.Comment[]> {
    return this.#call("withdraw", { ids });
  }

  /** Changes the marks of a review, and returns all of them. */
  marks(changes: Options<wire.MarksRequest> = {}): Promise<wire.Marks> {
    return this.#call("marks", changes);
  }

  /** Describes all sandboxes of this one's source, itself included. */
  attempts(): Promise<wire.ProjectSandbox[]> {
    return this.#call("project", {});
  }

  /** Makes a new sandbox from the present state, or from `at`. */
  async fork(
    name: string,
    options: Options<wire.ForkRequest, "name" | "at" | "dir"> & { at?: Rev; dir?: string } = {},
  ): Promise<Sandbox> {
    const request = { ...options, name, at: optionalRev(options.at), dir: options.dir && path.resolve(options.dir) };
    return new Sandbox(this.client, await this.#call("fork", request));
  }

  /** Copies a revision, or the present state, into a new directory. */
  async export(directory: string, rev?: Rev): Promise<void> {
    if (directory === "") {
      throw invalid("cannot export: the directory has no name");
    }
    await this.#call("export", { rev: optionalRev(rev) ?? "", dir: path.resolve(directory) });
  }

  /** Yields a revision, or the present state, as the pieces of a tar archive. */
  tar(rev?: Rev): AsyncIterable<Buffer> {
    return this.client.download("tar", { sandbox: this.id, rev: optionalRev(rev) ?? "" });
  }

  /** Says where `run` would run a command, and starts nothing. */
  environment(options: Options<wire.EnvironmentRequest> = {}): Promise<wire.Environment> {
    return this.#call("env", options);
  }

  /** Saves the sandbox and unmounts it. Nothing is discarded. */
  async unmount(options: Options<wire.UnmountRequest> = {}): Promise<void> {
    await this.#call("unmount", options);
  }

  /** Brings the sandbox back if it is not mounted, and returns its path. */
  async mount(): Promise<string> {
    this.path = stringOf((await this.#call("mount", {})).path);
    return this.path;
  }

  /** Removes the sandbox with its uncommitted changes, if it still exists. */
  async cleanup(): Promise<void> {
    try {
      await this.#call("remove", { force: true });
    } catch (error) {
      if (!(error instanceof SnapfsError && error.kind === "not_found")) {
        throw error;
      }
    }
  }

  /** Runs a command, and records it as a step. A command that fails throws nothing: see `exit_code`. */
  async run(command: Command, options: RunOptions = {}): Promise<Ended & Recorded> {
    const args = this.#runArguments(command, {});
    const ended = await this.client.program.run(args, { ...options, cwd: await this.#directory(options.cwd ?? "") });
    return { ...ended, changes: await this.diff({ of: ended.checkpoint }) };
  }

  /** Runs a command in a throw-away copy of a revision, and records nothing. */
  async runAt(rev: Rev, command: Command, options: CommandOptions = {}): Promise<Ended> {
    const { checkpoint: _, ...ended } = await this.client.program.run(this.#runArguments(command, { at: rev }), options);
    return ended;
  }

  /** Returns the first checkpoint between `good` and `bad` at which a command fails. The status 125 skips one. */
  async bisect(
    command: Command,
    { good, bad, ...options }: CommandOptions & { good?: Rev; bad?: Rev } = {},
  ): Promise<wire.Checkpoint> {
    return this.client.program.ask("bisect", this.#runArguments(command, { good, bad }), options);
  }

  /**
   * Records a step around a function, which works in the directory that it is given.
   * The step is recorded even if the function throws, or this process is killed.
   */
  async step<T>(
    tool: string,
    work: (directory: string) => T | Promise<T>,
    { message, rollback_on_failure }: Pick<RunOptions, "message" | "rollback_on_failure"> = {},
  ): Promise<Recorded & { value: T }> {
    const request: wire.BeginStepRequest = { ...this.client.caller, sandbox: this.id, tool, message, hold: true };
    const held = await this.client.transport.hold("begin-step", JSON.stringify(request));
    try {
      const { id, sandbox }: wire.Step = JSON.parse(held.line);
      this.path = stringOf(sandbox.path);
      let value: T;
      try {
        value = await work(this.path);
      } catch (error) {
        await this.client.call("end-step", { id, exit_code: 1, rollback: rollback_on_failure });
        throw error;
      }
      const checkpoint = await this.client.call("end-step", { id, exit_code: 0 });
      return { value, checkpoint, changes: await this.diff({ of: checkpoint }) };
    } finally {
      held.release();
    }
  }

  #runArguments(command: Command, { at, good, bad }: { at?: Rev; good?: Rev; bad?: Rev }): string[] {
    if (command.length === 0) {
      throw invalid("the command is empty");
    }
    const chosen = flags({ sandbox: this.id, at: optionalRev(at), good: optionalRev(good), bad: optionalRev(bad) });
    return [...chosen, "--", ...(typeof command === "string" ? ["sh", "-c", command] : command)];
  }

  async #directory(cwd: string): Promise<string> {
    const root = await this.mount();
    if (!root) {
      return "/"; // It is a container, or else "snapfs run" will say why it cannot run.
    }
    const directory = await realpath(path.resolve(root, cwd)).catch(() => "");
    if (!isWithin(root, directory) || !(await stat(directory)).isDirectory()) {
      throw invalid(`${JSON.stringify(cwd)} is no directory of ${this.name}`);
    }
    return directory;
  }
}

function revText(rev: Rev): string {
  if (rev === "") {
    throw invalid("the revision is empty");
  }
  return String(typeof rev === "object" ? rev.number : rev);
}

function optionalRev(rev: Rev | undefined): string | undefined {
  return rev === undefined ? undefined : revText(rev);
}

function comparison({ from, to, of, ...rest }: Comparison): wire.DiffRequest {
  return { ...rest, from: optionalRev(from), to: optionalRev(to), of: optionalRev(of) };
}

function outcome(result: wire.Outcome): Outcome {
  return { ...result, changes: result.changes ?? [] };
}

/** Spells the request of a commit as a command line. */
function commitArguments({ paths, hunks, dry_run, force, plan, branch, message, ...rest }: wire.CommitRequest): string[] {
  const [unknown] = Object.keys(rest);
  if (unknown) {
    throw invalid(`a commit with a check does not take ${JSON.stringify(unknown)}`);
  }
  if (paths?.length === 0 || hunks?.length === 0) {
    throw invalid("a list is empty; to commit everything, leave it out");
  }
  const texts = { branch: branch && argument(branch), message: message && argument(message) };
  return [...flags({ hunk: hunks, dry_run, force, plan, ...texts }), "--", ...(paths ?? []).map(argument)];
}

function argument(text: wire.Text): string {
  if (typeof text !== "string") {
    throw invalid("a commit with a check takes only text that is UTF-8");
  }
  return text;
}
