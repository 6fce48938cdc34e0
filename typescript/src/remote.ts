import { readFile } from "node:fs/promises";
import path from "node:path";
import { Client } from "./client.js";
import { environ, PASSPHRASE, type Variables } from "./environment.js";
import { invalid } from "./errors.js";
import { Sandbox } from "./sandbox.js";
import type * as wire from "./wire.js";

/** An encrypted remote's key is `identity`, `key_file` or `passphrase`; by default SNAPFS_REMOTE_PASSPHRASE in `env`. */
export interface RemoteOptions extends Pick<wire.Remote, "identity" | "passphrase">, Pick<wire.PushRequest, "encrypt"> {
  /** The file that holds an age identity. */
  key_file?: string;
  /** The AWS_* and other variables by which S3 is reached; by default this process's. */
  env?: Variables;
}

/** What a push or a pull moved. */
export interface Transfer extends Omit<wire.Transfer, Exclude<keyof wire.Sandbox, "head">> {
  sandbox: Sandbox;
}

/** The place at s3://BUCKET/PREFIX, or a directory, through which sandboxes move between stores. */
export class Remote {
  readonly url: string;
  // This holds secrets, so it is hidden from console.log.
  readonly #options: RemoteOptions;

  constructor(url: string, options: RemoteOptions = {}) {
    const keys = [options.identity, options.key_file, options.passphrase].filter((key) => key !== undefined);
    if (keys.length > 1 || keys.includes("")) {
      throw invalid("give at most one of identity, key_file and passphrase, and not an empty one");
    }
    // The error for a missing file would show the key.
    if (options.key_file?.includes("AGE-SECRET-KEY-")) {
      throw invalid("the key itself was given as key_file; give it as identity");
    }
    // An empty one, HOST:DIR and s3:/BUCKET are mistakes, which the owner refuses.
    this.url = url === "" || /^[^/]*:/.test(url) ? url : path.resolve(url);
    this.#options = options;
  }

  /** Sends a sandbox and its history, with ignored files such as .env. */
  async push(sandbox: Sandbox): Promise<Transfer> {
    const request = { ...(await this.#request()), sandbox: sandbox.id, encrypt: this.#options.encrypt };
    return { ...(await sandbox.client.call("push", request)), sandbox };
  }

  /** Makes a sandbox from the remote's, or brings it up to date. It can be committed once `source` has named a directory. */
  async pull(
    name: string,
    options: Omit<wire.PullRequest, "name" | keyof wire.Remote> = {},
    client = new Client(),
  ): Promise<Transfer> {
    const pulled = await client.call("pull", {
      ...client.caller,
      cwd: process.cwd(),
      ...options,
      ...(await this.#request()),
      name,
    });
    return { ...pulled, sandbox: new Sandbox(client, pulled) };
  }

  /** Lists the remote's sandboxes by name. */
  async sandboxes(client = new Client()): Promise<wire.RemoteSandbox[]> {
    return client.call("list-remote", await this.#request());
  }

  async #request(): Promise<wire.Remote> {
    const { env = process.env, key_file } = this.#options;
    // An empty file must be refused as a key, and not stand for none.
    const identity = key_file === undefined ? this.#options.identity : (await readKey(key_file)) || "\n";
    const passphrase = identity ? undefined : (this.#options.passphrase ?? env[PASSPHRASE]);
    return { url: this.url, environ: environ({ ...env, PWD: process.cwd() }), identity, passphrase };
  }
}

function readKey(file: string): Promise<string> {
  return readFile(file, "utf8").catch((error) => {
    throw invalid(`cannot read the key: ${error}`);
  });
}
