// These tests use the installed package and the real programs. integration/agents builds and runs them.

import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import type { TestContext } from "node:test";
import { type Change, Client } from "snapfs";

assert.ok(process.env.SNAPFS_STORE, "name a throw-away store");

export function scratch(): string {
  return mkdtempSync(path.join(tmpdir(), "test-"));
}

/** Makes a sandbox of a new project, and removes it after the test. */
export async function project(t: TestContext, files: Record<string, string | Buffer> = { a: "1\n" }) {
  const source = scratch();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(`${source}/${name}`), { recursive: true });
    writeFileSync(`${source}/${name}`, content);
  }
  const notes: string[] = [];
  const client = new Client({ on_note: (note) => notes.push(note) });
  const box = await client.create(source, { name: path.basename(source).toLowerCase() });
  t.after(() => box.cleanup());
  return { box, source, client, notes };
}

export function listed(changes: Change[]): string {
  return changes.map((change) => `${change.status} ${change.path}`).join(", ");
}
