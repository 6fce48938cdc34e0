/** What this process's environment says of its user and its store. */

import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import querystring from "node:querystring";

export type Variables = Record<string, string | undefined>;

export const PASSPHRASE = "SNAPFS_REMOTE_PASSPHRASE";

/** Returns the variables that may be passed on. A remote's passphrase is not among them. */
export function inheritable(variables: Variables = process.env): Variables {
  return { ...variables, [PASSPHRASE]: undefined };
}

/** Lists the variables that may be passed on, each as NAME=VALUE. */
export function environ(variables: Variables = process.env): string[] {
  return Object.entries(inheritable(variables)).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
}

export function defaultStore(): string {
  return process.env.SNAPFS_STORE || enclosingStore() || userPath("XDG_DATA_HOME", ".local/share", "snapfs");
}

export function defaultSettings(): string {
  return userPath("XDG_CONFIG_HOME", ".config", "snapfs/config.toml");
}

function userPath(variable: string, inHome: string, name: string): string {
  const base = process.env[variable] ?? "";
  return path.join(path.isAbsolute(base) ? base : path.join(homedir(), inHome), name);
}

/** A line of the mount table by which snapfs marks a sandbox, or the namespace of a "snapfs run". */
interface Label {
  point: string;
  isRun: boolean;
  store: string;
}

/** Returns the store of the sandbox that holds the working directory, or else that of the enclosing "snapfs run". */
function enclosingStore(): string | undefined {
  // The list is reversed, so that the latest of several at one place comes first.
  const all = labels().reverse();
  const holding = all.filter((label) => `${process.cwd()}/`.startsWith(`${label.point}/`));
  const [inner] = holding.sort((a, b) => b.point.length - a.point.length || Number(b.isRun) - Number(a.isRun));
  // Anyone can write any label on a mount of their own.
  if (inner && (inner.isRun || isMine(inner.store))) {
    return inner.store;
  }
  return all.find((label) => label.isRun)?.store;
}

function isMine(directory: string): boolean {
  try {
    return statSync(directory).uid === process.geteuid?.();
  } catch {
    return false;
  }
}

function labels(): Label[] {
  if (process.platform !== "linux") {
    return [];
  }
  // A line is: id parent device root point options... - type source options
  const line = /^(?:\S+ ){4}(\S+) .*? - (tmpfs snapfs-run|fuse\.snapfs snapfs):[^: ]+:(\S*)/gm;
  return [...readFileSync("/proc/self/mountinfo", "utf8").matchAll(line)].map(([, point = "", type = "", store = ""]) => ({
    point: point.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8))),
    isRun: type.startsWith("tmpfs"),
    store: querystring.unescape(store.replaceAll("+", " ")),
  }));
}
