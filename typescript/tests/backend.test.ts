import assert from "node:assert/strict";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { SnapfsBackend } from "snapfs/deepagents";
import { play } from "./model.js";
import { listed, project, scratch } from "./project.js";

test("file tools stay in the sandbox", async (t) => {
  const { box, source } = await project(t);
  const outside = scratch();
  symlinkSync(source, `${box.path}/real`);
  symlinkSync(`${outside}/new`, `${box.path}/dangling`);
  const backend = new SnapfsBackend(box);
  for (const file of [`${outside}/new`, `${source}-2/a`, `${source}/../a`, `${source}/real/a`, `${source}/dangling`]) {
    assert.ok((await backend.write(file, "x")).error, file);
    assert.ok((await backend.edit(file, "1", "x")).error, file);
    assert.equal((await backend.uploadFiles([[file, Buffer.from("x")]]))[0].error, "invalid_path");
    assert.equal((await backend.downloadFiles([file]))[0].error, "invalid_path");
  }
  assert.match((await backend.read("/a")).error ?? "", new RegExp(`under ${source}`));
  assert.equal((await box.log()).at(-1)?.exit_code, 1);
  for (const file of ["/", source, `${source}/real/a`]) {
    assert.ok((await backend.delete(file)).error, file);
  }
  assert.equal((await backend.delete(`${source}/real`)).error, undefined);
  assert.deepEqual([readFileSync(`${source}/a`, "utf8"), readdirSync(outside)], ["1\n", []]);
  assert.equal(listed(await box.diff()), "added dangling");
});

test("files keep their bytes, and are named as commands see them", async (t) => {
  const latin = Buffer.from("café 1", "latin1");
  const { box, source } = await project(t, { latin, "app/[...slug].ts": "needle", "app/other": "needle" });
  const backend = new SnapfsBackend(box);
  const page = `${source}/app/[...slug].ts`;
  assert.match((await backend.edit(`${source}/latin`, "1", "2")).error ?? "", /not UTF-8/);
  await box.unmount();
  assert.deepEqual((await backend.downloadFiles([`${source}/latin`]))[0].content, latin);
  assert.deepEqual(await backend.uploadFiles([[`${source}/copy`, latin]]), [{ path: `${source}/copy`, error: null }]);
  assert.deepEqual(await box.read("copy"), latin);
  assert.deepEqual((await backend.grep("needle", page)).matches, [{ path: page, line: 1, text: "needle" }]);
  assert.equal((await backend.glob(`${source}/**/*.ts`)).files?.[0].path, page);
  assert.equal((await backend.ls(source)).files?.[0].path, `${source}/app/`);
  assert.equal((await backend.readRaw(page)).data?.content, "needle");
  assert.ok((await backend.read(`${source}/missing`)).error?.includes(`${source}/missing`));
  await box.cleanup();
  await assert.rejects(backend.read(page), { kind: "not_found" });
});

test("commands are limited in time and in output", async (t) => {
  const { box } = await project(t);
  const slow = await new SnapfsBackend(box, { timeout_ms: 100 }).execute("sleep 600");
  assert.equal(slow.exitCode, 124);
  assert.match(slow.output, /ended after 100 ms/);
  const backend = new SnapfsBackend(box, { max_output: 4 });
  assert.deepEqual(await backend.execute("seq 100000"), { output: "1\n2\n", exitCode: 0, truncated: true });
  // What stays in the background holds the output open.
  const server = await new SnapfsBackend(box).execute("cd /; sleep 600 & echo $!");
  assert.ok(process.kill(Number.parseInt(server.output, 10)));
});

test("what the library puts aside is no change to the project", async (t) => {
  const { box } = await project(t);
  const heard = await play(
    new SnapfsBackend(box),
    [["execute", { command: "seq 18000" }]],
    [["read_file", { file_path: "/large_tool_results/call0.txt", offset: 9000, limit: 1 }]],
  );
  assert.match(heard[0], /large_tool_results/);
  assert.match(heard[1], /9001/);
  assert.deepEqual(await box.diff(), []);
});
