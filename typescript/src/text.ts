import type { Text } from "./wire.js";

/** Returns the exact bytes of a text. */
export function bytesOf(text: Text): Buffer {
  return typeof text === "string" ? Buffer.from(text) : Buffer.from(text.base64, "base64");
}

/** Returns a text for people to read. Bytes that are not UTF-8 are replaced. */
export function stringOf(text: Text): string {
  return typeof text === "string" ? text : bytesOf(text).toString();
}
