import { lstat, realpath } from "node:fs/promises";
import path from "node:path";
import { hasCode } from "./errors.js";

/** Reports whether a clean absolute path is a directory, or lies in it. */
export function isWithin(directory: string, file: string): boolean {
  return `${file}/`.startsWith(path.join(directory, "/"));
}

/** Resolves the symlinks in a path whose end may not exist yet. It throws for a link that leads nowhere. */
export async function resolveLinks(file: string): Promise<string> {
  try {
    await lstat(file);
  } catch (error) {
    if (hasCode(error, "ENOENT")) {
      return path.join(await resolveLinks(path.dirname(file)), path.basename(file));
    }
    throw error;
  }
  return realpath(file);
}
