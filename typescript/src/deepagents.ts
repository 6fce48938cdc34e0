/** A sandbox backend for LangChain's deepagents, in which each tool call is a step. */

import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import path from "node:path";
import {
  applyGrepMaxCount,
  type DeleteResult,
  type EditResult,
  type ExecuteResponse,
  type FileDownloadResponse,
  FilesystemBackend,
  type FileUploadResponse,
  type GlobResult,
  type GrepResult,
  type LsResult,
  type ReadRawResult,
  type ReadResult,
  type SandboxBackendProtocolV2,
  StateBackend,
  type WriteResult,
} from "deepagents";
import { invalid, SnapfsError } from "./errors.js";
import { isWithin, resolveLinks } from "./paths.js";
import type { RunOptions } from "./program.js";
import type { Sandbox } from "./sandbox.js";

/** The library keeps long results and old messages in these directories. They go in the agent's state, not in the project. */
const LIBRARY_DIRECTORIES = ["/large_tool_results", "/conversation_history", "/blobs"];

/** How commands run. By default they get two minutes, and the model gets 100,000 bytes of their output. */
export interface BackendOptions extends Omit<RunOptions, "tool" | "message" | "cwd" | "input" | "output"> {
  /** The path at which commands see the project, and so the one that the model uses. By default it is the source's. */
  root?: string;
}

/** Gives an agent the files of a sandbox, and runs its commands there. */
export class SnapfsBackend implements SandboxBackendProtocolV2 {
  readonly id: string;
  readonly root: string;
  readonly #options: RunOptions;
  readonly #disk = new FilesystemBackend();
  readonly #state = new StateBackend();
  #last: Promise<unknown> = Promise.resolve();

  constructor(
    readonly sandbox: Sandbox,
    { root, ...options }: BackendOptions = {},
  ) {
    if (!sandbox.path) {
      throw invalid(`${sandbox.name} has no directory for an agent's files; make a sandbox of a directory`);
    }
    this.id = sandbox.id;
    this.root = path.resolve(root ?? (options.no_remap ? sandbox.path : sandbox.source || sandbox.path));
    this.#options = { timeout_ms: 120_000, max_output: 100_000, ...options, tool: "execute", output: "merged" };
  }

  async execute(command: string): Promise<ExecuteResponse> {
    if (command === "") {
      return { output: "Error: the command is empty", exitCode: 1, truncated: false };
    }
    const ended = await this.#inTurn(() => this.sandbox.run(command, this.#options));
    const notice = ended.timed_out ? `\nThe command was ended after ${this.#options.timeout_ms} ms.` : "";
    return { output: String(ended.stdout) + notice, exitCode: ended.exit_code, truncated: ended.truncated };
  }

  async ls(directory: string): Promise<LsResult> {
    if (this.#isInState(directory)) {
      return this.#state.ls(directory);
    }
    return this.#step<LsResult>("ls", directory, async () => {
      const result = await this.#disk.ls(await this.#onDisk(directory));
      return { ...result, files: this.#forModel(result.files) };
    });
  }

  async read(file: string, offset?: number, limit?: number): Promise<ReadResult> {
    if (this.#isInState(file)) {
      return this.#state.read(file, offset, limit);
    }
    return this.#step("read_file", file, async () => this.#disk.read(await this.#onDisk(file), offset, limit));
  }

  async glob(pattern: string, directory = "/"): Promise<GlobResult> {
    if (this.#isInState(directory)) {
      return this.#state.glob(pattern, directory);
    }
    return this.#step<GlobResult>("glob", pattern, async () => {
      const result = isWithin(this.root, pattern)
        ? await this.#disk.glob(pattern.slice(this.root.length), this.sandbox.path)
        : await this.#disk.glob(pattern, await this.#onDisk(directory));
      return { ...result, files: this.#forModel(result.files) };
    });
  }

  async grep(pattern: string, within?: string | null, glob?: string | null, maxCount?: number | null): Promise<GrepResult> {
    if (within && this.#isInState(within)) {
      return this.#state.grep(pattern, within, glob, maxCount);
    }
    return this.#step<GrepResult>("grep", pattern, async () => {
      const place = await this.#onDisk(within ?? "/");
      const result = await this.#disk.grep(pattern, place, glob);
      // Asked for one file, the library may search all of its directory.
      const matches = this.#forModel(result.matches?.filter((match) => isWithin(place, match.path)));
      return applyGrepMaxCount({ result: { ...result, matches }, maxCount });
    });
  }

  async write(file: string, content: string): Promise<WriteResult> {
    if (this.#isInState(file)) {
      return this.#state.write(file, content);
    }
    return this.#step<WriteResult>("write_file", file, async () => ({
      ...(await this.#disk.write(await this.#onDisk(file), content)),
      path: file,
    }));
  }

  async edit(file: string, oldString: string, newString: string, replaceAll?: boolean): Promise<EditResult> {
    if (this.#isInState(file)) {
      return this.#state.edit(file, oldString, newString, replaceAll);
    }
    return this.#step<EditResult>("edit_file", file, async () => {
      const target = await this.#onDisk(file);
      if (!isUtf8(await readFile(target))) {
        return { error: `${file} is not UTF-8, and an edit would damage the rest of it; change it with a command` };
      }
      return { ...(await this.#disk.edit(target, oldString, newString, replaceAll)), path: file };
    });
  }

  async delete(file: string): Promise<DeleteResult> {
    if (this.#isInState(file)) {
      return this.#state.delete(file);
    }
    return this.#step<DeleteResult>("delete", file, async () => {
      const named = this.#inProject(file);
      if (named === this.root) {
        return { error: "the project itself cannot be deleted; name a file or a directory in it" };
      }
      // A link is deleted, and not what it leads to.
      const target = path.join(await this.#onDisk(path.dirname(named)), path.basename(named));
      return { ...(await this.#disk.delete(target)), path: file };
    });
  }

  /** Writes each file in a step. */
  uploadFiles(files: Array<[string, Uint8Array]>): Promise<FileUploadResponse[]> {
    const upload = async ([file, content]: [string, Uint8Array]): Promise<FileUploadResponse> => {
      if (this.#isInState(file)) {
        const [response] = await this.#state.uploadFiles([[file, content]]);
        return { path: file, error: response?.error ?? null };
      }
      let response: FileUploadResponse | undefined;
      await this.#step("upload", file, async () => {
        [response] = await this.#disk.uploadFiles([[await this.#onDisk(file), content]]);
        return { error: response?.error ?? undefined };
      });
      return { path: file, error: response ? response.error : "invalid_path" };
    };
    return Promise.all(files.map(upload));
  }

  /** No tool calls this, so it records no step. */
  downloadFiles(files: string[]): Promise<FileDownloadResponse[]> {
    const download = async (file: string): Promise<FileDownloadResponse> => {
      const found = this.#isInState(file)
        ? await this.#state.downloadFiles([file])
        : await this.#look(file, (target) => this.#disk.downloadFiles([target]));
      const response = Array.isArray(found) ? found[0] : undefined;
      return { content: null, error: "invalid_path", ...response, path: file };
    };
    return Promise.all(files.map(download));
  }

  /** No tool calls this, so it records no step. */
  async readRaw(file: string): Promise<ReadRawResult> {
    if (this.#isInState(file)) {
      return this.#state.readRaw(file);
    }
    return this.#look(file, (target) => this.#disk.readRaw(target));
  }

  /** Runs calls one after another, so that each step holds only its own changes, though a model asks for several at once. */
  #inTurn<T>(call: () => Promise<T>): Promise<T> {
    const result = this.#last.then(call);
    this.#last = result.catch(() => {});
    return result;
  }

  /** Records a file tool's call. If its result is an error, the step has failed. */
  async #step<T extends { error?: string }>(
    tool: string,
    message: string,
    work: () => Promise<T>,
  ): Promise<T | { error: string }> {
    const checked = async (): Promise<T> => {
      const result = await work();
      if (result.error) {
        throw new Error(result.error);
      }
      return result;
    };
    try {
      const { rollback_on_failure } = this.#options;
      return (await this.#inTurn(() => this.sandbox.step(tool, checked, { message, rollback_on_failure }))).value;
    } catch (error) {
      return this.#refusal(error);
    }
  }

  /** Reads a file outside any step. */
  #look<T>(file: string, read: (target: string) => Promise<T>): Promise<T | { error: string }> {
    const result = this.#inTurn(async () => {
      await this.sandbox.mount();
      return read(await this.#onDisk(file));
    });
    return result.catch((error) => this.#refusal(error));
  }

  /** Words an error for the model. A failure of snapfs is not the model's to mend, and is thrown. */
  #refusal(error: unknown): { error: string } {
    if (error instanceof SnapfsError || !(error instanceof Error)) {
      throw error;
    }
    return { error: error.message.replaceAll(this.sandbox.path, () => this.root) };
  }

  #isInState(file: string): boolean {
    return !isWithin(this.root, file) && LIBRARY_DIRECTORIES.some((directory) => isWithin(directory, file));
  }

  /** Returns a clean path under the root. "/", with which the library's searches start, stands for the root. */
  #inProject(file: string): string {
    const named = file === "/" ? this.root : path.resolve(this.root, file);
    if (!isWithin(this.root, named)) {
      throw new Error(`${file} is outside the project, whose files are under ${this.root}`);
    }
    return named;
  }

  /** Returns where this process finds a file of the project. A link could lead to the real files, so it must stay inside. */
  async #onDisk(file: string): Promise<string> {
    const target = await resolveLinks(path.join(this.sandbox.path, path.relative(this.root, this.#inProject(file))));
    if (!isWithin(this.sandbox.path, target)) {
      throw new Error(`${file} is behind a link that leads out of the sandbox; use the path of the file itself`);
    }
    return target;
  }

  /** Gives found files the paths that the model uses. */
  #forModel<T extends { path: string }>(found: T[] | undefined): T[] | undefined {
    const inside = found?.filter((each) => isWithin(this.sandbox.path, each.path));
    return inside?.map((each) => ({ ...each, path: path.join(this.root, each.path.slice(this.sandbox.path.length)) }));
  }
}
