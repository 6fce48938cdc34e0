// An agent edits and runs the project in the working directory. The Go test looks at what it has left.

import assert from "node:assert/strict";
import { Client } from "snapfs";
import { SnapfsBackend } from "snapfs/deepagents";
import { play } from "./model.js";

const root = process.cwd();
const heard = await play(
  new SnapfsBackend(await new Client().create(root, { name: "shop" })),
  [["ls", { path: "/" }]],
  [["read_file", { file_path: `${root}/price.js` }]],
  [["execute", { command: "node test.js" }]],
  [["edit_file", { file_path: `${root}/price.js`, old_string: "1", new_string: "2" }]],
  [
    ["write_file", { file_path: `${root}/regretted`, content: "oops\n" }],
    ["execute", { command: `node ${root}/test.js && echo built >out` }],
  ],
  [["delete", { file_path: `${root}/old` }]],
  [["grep", { pattern: "= 2" }]],
  [["glob", { pattern: "*.js" }]],
);
const expected = [`${root}/price.js`, "price = 1", "exit code 1", "", "", "passed", "", `${root}/price.js`, `${root}/test.js`];
for (const [i, part] of expected.entries()) {
  assert.ok(heard[i].includes(part), `${part} is missing from ${heard[i]}`);
}
