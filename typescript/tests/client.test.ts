import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { inspect } from "node:util";
import { bytesOf, Client, Remote, SnapfsError } from "snapfs";
import { listed, project, scratch } from "./project.js";

const read = (file: string) => readFileSync(file, "utf8");

test("work is saved, compared, taken back and committed", async (t) => {
  const { box, source, client } = await project(t);
  assert.equal((await box.write("dir/a & b+%.txt", "new\n")).status, "added");
  const saved = await box.checkpoint({ message: "one", tags: ["first"] });
  await box.write("a", Buffer.from("2\n"));
  assert.equal(listed(await box.diff({ from: saved })), "modified a");
  assert.match(String(await box.patch({ paths: ["a"] })), /-1\n\+2\n/);
  assert.equal((await box.status()).uncommitted.modified, 1);
  assert.equal(String(await box.read("a", "first")), "1\n");
  assert.equal(listed((await box.restore(saved)).changes), "modified a");
  assert.deepEqual((await box.tag("second", 0)).tags, ["second"]);

  await box.unmount();
  assert.equal(read(`${(await client.open(box.name)).path}/a`), "1\n");
  assert.ok((await client.sandboxes()).some((each) => each.id === box.id));
  assert.equal(existsSync(`${source}/dir`), false);
  await box.commit({ plan: (await box.commit({ dry_run: true })).plan });
  assert.equal(read(`${source}/dir/a & b+%.txt`), "new\n");
  assert.deepEqual((await box.commit()).changes, []);
  await box.cleanup();
  await assert.rejects(box.status(), { kind: "not_found" });
});

test("bad input and conflicts are errors of a kind, and change nothing", async (t) => {
  const { box, source } = await project(t);
  await box.write("a", "ours\n");
  writeFileSync(`${source}/a`, "theirs\n");
  await assert.rejects(box.commit(), (e) => e instanceof SnapfsError && e.kind === "conflict" && e.conflicts[0].path === "a");
  const refused = [
    () => box.commit({ paths: [] }),
    () => box.commit({ paths: [], check: "true" }),
    () => box.commit({ plan: "" }),
    () => box.rollback({ hunks: [] }),
    () => box.undo(""),
    () => box.export(""),
    () => box.run([]),
    () => box.run("true", { cwd: ".." }),
    () => box.run("true", { cwd: "a" }),
    // @ts-expect-error A misspelled option must not become a real commit.
    () => box.commit({ dryRun: true, force: true }),
    // @ts-expect-error The same holds with a check.
    () => box.commit({ dryRun: true, force: true, check: "true" }),
    // @ts-expect-error This must not empty the file.
    () => box.write("a", undefined),
  ];
  for (const call of refused) {
    await assert.rejects(call, { kind: "invalid" }, String(call));
  }
  assert.deepEqual([String(await box.read("a")), read(`${source}/a`)], ["ours\n", "theirs\n"]);
  assert.equal((await box.update()).conflicts?.length, 1);
  await assert.rejects(box.run("true", { in: "nowhere" }), /nowhere/);
  await assert.rejects(new Client({ store: scratch(), program: "no-such" }).sandboxes(), { kind: "unavailable" });
  assert.throws(() => new Client({ config: `${source}/missing` }), { kind: "not_found" });
});

test("names that are not UTF-8 survive", async (t) => {
  const { box } = await project(t);
  const name = { base64: Buffer.from([0x61, 0xff]).toString("base64") };
  assert.equal((await box.write(name, "x")).path_base64, name.base64);
  assert.deepEqual([String(await box.read(name)), [...bytesOf(name)]], ["x", [0x61, 0xff]]);
});

test("a command is a step", async (t) => {
  const { box, source } = await project(t, { "sub/a": "1\n" });
  const script = 'cat >b; pwd; echo "$GIVEN" >/dev/stderr; exit 125';
  const ran = await box.run(script, { cwd: "sub", input: "in", env: { GIVEN: "given" }, tool: "shell" });
  assert.deepEqual([ran.exit_code, String(ran.stdout), String(ran.stderr)], [125, `${source}/sub\n`, "given\n"]);
  assert.deepEqual([ran.checkpoint.tool, listed(ran.changes), String(await box.read("sub/b"))], ["shell", "added sub/b", "in"]);
  assert.equal((await box.run(["head", "-c", "3000000", "/dev/zero"])).stdout.length, 3_000_000);
  const cut = await box.run("echo 1; echo 2 >&2; echo 3; echo 4", { output: "merged", max_output: 6 });
  assert.deepEqual([String(cut.stdout), cut.truncated], ["1\n2\n3\n", true]);
  const slow = await box.run("touch c; sleep 600", { timeout_ms: 100, rollback_on_failure: true });
  assert.deepEqual([slow.exit_code, slow.timed_out, existsSync(`${box.path}/c`)], [124, true, false]);

  const stop = new AbortController();
  const stopped = box.run("touch begun; exec sleep 600", { signal: stop.signal });
  while (!existsSync(`${box.path}/begun`)) {
    await setTimeout(20);
  }
  stop.abort();
  assert.equal((await stopped).exit_code, 143);
  assert.equal((await box.environment()).environment, "host");
});

test("no command inherits a remote's passphrase", async (t) => {
  const { box } = await project(t);
  process.env.SNAPFS_REMOTE_PASSPHRASE = "made-up";
  t.after(() => delete process.env.SNAPFS_REMOTE_PASSPHRASE);
  const without = "! printenv SNAPFS_REMOTE_PASSPHRASE";
  assert.equal((await box.run(`touch b; ${without}`)).exit_code, 0);
  assert.equal((await box.runAt(0, without)).exit_code, 0);
  assert.equal(listed((await box.commit({ check: without })).changes), "added b");
});

test("a function is a step, even if it throws or its process dies", async (t) => {
  const { box } = await project(t);
  const done = await box.step("edit", (dir) => writeFile(`${dir}/b`, "b").then(() => 7));
  assert.deepEqual([done.value, listed(done.changes)], [7, "added b"]);
  const failing = (dir: string) => writeFile(`${dir}/c`, "c").then(() => assert.fail("broken"));
  await assert.rejects(box.step("edit", failing, { rollback_on_failure: true }), /broken/);
  assert.equal(listed(await box.diff()), "added b");

  const dying = `import { Client } from "snapfs";
    await (await new Client().open("${box.id}")).step("dies", () => process.kill(process.pid, "SIGKILL"));`;
  assert.equal(spawnSync("node", ["--input-type=module", "-e", dying]).signal, "SIGKILL");
  for await (const _ of box.client.events({ sandbox: box.id })) {
    if ((await box.log()).some((step) => step.tool === "dies" && step.incomplete)) {
      break;
    }
  }
});

test("the step behind a line or a failure is found", async (t) => {
  const { box, source } = await project(t);
  await box.run("touch b");
  const { checkpoint } = await box.run("echo bad >>a");
  await box.run("touch c");
  assert.equal((await box.blame("a")).lines?.[1].checkpoint, checkpoint.number);
  assert.equal(String((await box.runAt(0, ["cat", "a"])).stdout), "1\n");
  assert.equal((await box.bisect("! grep bad a")).number, checkpoint.number);
  await assert.rejects(box.commit({ check: "! grep bad a" }), { kind: "failed" });
  assert.equal(listed((await box.undo(checkpoint)).changes), "modified a");
  await box.commit({ check: "! grep bad a", paths: ["b"] });
  assert.deepEqual([existsSync(`${source}/b`), existsSync(`${source}/c`)], [true, false]);
});

test("attempts are compared, taken from, chosen from and reviewed", async (t) => {
  const { box } = await project(t);
  const other = await box.fork(`${box.name}-2`, { at: 0 });
  t.after(() => other.cleanup());
  await other.write("b", "b\n");
  await other.write("c", "c\n");
  assert.equal((await box.attempts()).length, 2);
  assert.equal(listed((await box.take(other)).changes), "added b, added c");
  const [first] = await box.diff({ hunks: true });
  await box.rollback({ hunks: first.hunks?.map((hunk) => hunk.id) });
  assert.equal(listed(await box.diff({ against: other.id })), "deleted b");

  const { id } = await box.comment("c", "why?", { line: 1 });
  assert.deepEqual((await box.comments())[0].quote, ["c"]);
  await box.withdraw(id);
  assert.deepEqual([await box.comments(), await box.turns()], [[], []]);
  await assert.rejects(box.undoTurn(), /turn/);
  assert.deepEqual((await box.marks({ viewed: { c: "seen" } })).viewed, { c: "seen" });
});

test("a state is exported, and the store is collected and checked", async (t) => {
  const { box, client } = await project(t);
  const out = scratch();
  await box.write("a", "2\n");
  await box.export(`${out}/base`, "base");
  await writeFile(`${out}/now.tar`, box.tar());
  assert.deepEqual([read(`${out}/base/a`), String(execFileSync("tar", ["-xOf", `${out}/now.tar`, "a"]))], ["1\n", "2\n"]);
  assert.ok((await client.gc()).store_bytes > 0);
  assert.deepEqual((await client.fsck()).problems, []);
});

test("statements run in a database", async (t) => {
  const file = `${scratch()}/shop.db`;
  execFileSync("sqlite3", [file, "create table t (n); insert into t values (1), (2)"]);
  const box = await new Client().create(`sqlite:${file}`);
  t.after(() => box.cleanup());
  assert.equal((await box.sql("delete from t")).rows_affected, 2);
  await box.rollback();
  assert.deepEqual((await box.sql("select count(*) from t")).rows, [[2]]);
});

test("work goes through an encrypted remote and comes back", async (t) => {
  const { box, source, client, notes } = await project(t);
  const key_file = process.env.TEST_KEY_FILE ?? "";
  await box.write(".env", "TOKEN=1\n");
  await new Remote(`${scratch()}/plain`).push(box);
  assert.match(notes.join(), /\.env/);

  const url = `${scratch()}/sealed`;
  assert.equal((await new Remote(url, { key_file, encrypt: true }).push(box)).up_to_date, false);
  await assert.rejects(new Remote(url).sandboxes(), /encrypted/);
  const remote = new Remote(url, { identity: read(key_file) });
  assert.doesNotMatch(inspect(remote), /AGE-SECRET/);
  assert.equal((await remote.sandboxes())[0].name, box.name);
  const { sandbox } = await remote.pull(box.name, { as: "back", source }, client);
  t.after(() => sandbox.cleanup());
  await sandbox.commit();
  assert.equal(read(`${source}/.env`), "TOKEN=1\n");

  const byPhrase = `${scratch()}/phrase`;
  await new Remote(byPhrase, { passphrase: "made-up words", encrypt: true }).push(box);
  assert.equal((await new Remote(byPhrase, { env: { SNAPFS_REMOTE_PASSPHRASE: "made-up words" } }).sandboxes()).length, 1);
  assert.throws(() => new Remote(url, { passphrase: "" }), { kind: "invalid" });
  await assert.rejects(new Remote(url, { key_file: `${url}/missing` }).sandboxes(), /cannot read the key/);
  assert.throws(() => new Remote(url, { key_file: read(key_file) }), { kind: "invalid", message: /^the key itself [^A-Z]*$/ });
  await assert.rejects(new Remote("me@host:sandboxes").push(box), { kind: "invalid" });
});

test("events are followed until a signal ends that", async (t) => {
  const { box, client } = await project(t);
  const stop = new AbortController();
  const events = client.events({ sandbox: box.id, signal: stop.signal });
  assert.equal((await events.next()).value?.kind, "reset");
  await box.checkpoint();
  assert.equal((await events.next()).value?.kind, "checkpoint");
  const waiting = events.next();
  stop.abort();
  await assert.rejects(waiting, { name: "AbortError" });
});

test("a client inside a run finds that run's store", async (t) => {
  const { box, client } = await project(t);
  const script = `import { Client } from "${import.meta.resolve("snapfs")}"; console.log(new Client().store)`;
  const ran = await box.run(["env", "-u", "SNAPFS_STORE", "node", "--input-type=module", "-e", script]);
  assert.equal(String(ran.stdout), `${client.store}\n`);
});
