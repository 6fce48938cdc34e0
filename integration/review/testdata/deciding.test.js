const { assert, eventually, lines, test } = require("./harness.js");

test("hunks are kept and dropped, and taken back", async (p) => {
  p.start({ f: lines(40) });
  p.write({ f: lines(40, { 2: "good", 20: "debug", 22: "better", 38: "open" }) });
  const page = await p.open();
  await page.getByRole("button", { name: "Keep hunk" }).first().click();
  await page.says("Hunk 2 of 2");
  await page.toast("Kept a hunk of f").waitFor();
  assert.equal(p.real("f"), lines(40, { 2: "good" }));

  await eventually(() => page.locator(".hunk").count(), 2);
  await page.press("Split");
  await page.getByRole("button", { name: "Drop hunk" }).first().click();
  await page.toast("Dropped a hunk of f").waitFor();
  assert.equal(p.inSandbox("f"), lines(40, { 2: "good", 22: "better", 38: "open" }));

  await page.takeBack("Dropped");
  await page.toast("Took back").waitFor();
  assert.equal(p.inSandbox("f"), lines(40, { 2: "good", 20: "debug", 22: "better", 38: "open" }));
  await page.takeBack("Kept");
  await eventually(() => p.real("f"), lines(40));
});

test("files are kept and dropped", async (p) => {
  p.start({ gone: "x\n", old: lines(9) });
  p.run("rm gone; mv old new; echo y >junk");
  const page = await p.open();
  await page.press("Keep file", page.file("new"));
  await eventually(() => page.files(), ["gone", "junk"]);
  await page.press("Drop file", page.file("gone"));
  await eventually(() => page.files(), ["junk"]);
  await page.press("Drop file");
  await page.says("Nothing is uncommitted");
  assert.equal(p.sh("ls"), "gone\nnew\n");
  assert.equal(p.sh("ls", p.mount), "gone\nnew\n");
});

test("a decision on a stale view is refused", async (p) => {
  p.start({ f: lines(40) });
  p.turn("Edit", "echo a >a");
  const page = await p.open();
  for (const [i, name] of ["Keep file", "Drop file", "Keep hunk", "Drop hunk", "Mark as reviewed"].entries()) {
    p.write({ f: lines(40, { 2: `seen ${i}`, 30: "other" }) });
    await page.reload();
    await page.says(`seen ${i}`);
    const unseen = lines(40, { 2: `unseen ${i}`, 30: "other" });
    p.write({ f: unseen });
    await (name.startsWith("Mark") ? page : page.file("f")).getByRole("button", { name }).first().click();
    await page.locator(".toast.failed").waitFor();
    await page.says(`unseen ${i}`);
    assert.deepEqual([p.real("f"), p.inSandbox("f")], [lines(40), unseen]);
  }

  await page.reload();
  await page.entry("Edit").click();
  await eventually(() => page.files(), ["a"]);
  p.call("echo b >b");
  await page.press("Undo turn 1");
  await eventually(() => page.files(), ["a", "b"]);
  assert.equal(p.inSandbox("a"), "a\n");

  await page.entry("echo a >a").click();
  await page.press("Restore to here…");
  await page.getByRole("dialog").waitFor();
  p.write({ late: "more work\n" });
  await page.press("Restore");
  await eventually(() => page.locator(".toast.failed").count(), 2);
  assert.equal(p.inSandbox("late"), "more work\n");
});

test("a step and a turn are undone, and a checkpoint is restored", async (p) => {
  p.start({});
  p.turn("First", "touch a", "touch b");
  p.turn("Second", "touch c", "touch d");
  const page = await p.open();
  const files = () => p.sh("echo *", p.mount).trim();
  await page.entry("touch c").click();
  await page.press("Undo step 3");
  await page.toast("Undid step 3").waitFor();
  assert.equal(files(), "a b d");
  await page.entry("First").click();
  await page.press("Undo turn 1");
  await page.toast("Undid turn 1").waitFor();
  assert.equal(files(), "d");
  await page.entry("touch a").click();
  await page.press("Restore to here…");
  await page.press("Restore");
  await page.toast("Restored checkpoint 1").waitFor();
  assert.equal(files(), "a");
  await page.takeBack("Restored");
  await eventually(files, "d");
});

test("a file is taken from another attempt", async (p) => {
  p.start({ shared: "start\n" });
  p.snapfs("fork", "-s", p.name, "other");
  p.run("echo theirs >shared; echo test >extra", "other");
  p.run("echo ours >shared");
  const page = await p.open();
  await page.getByRole("link", { name: "Compare with other" }).click();
  await page.press("Take theirs", page.file("extra"));
  await eventually(() => page.files(), ["shared"]);
  assert.equal(p.inSandbox("extra"), "test\n");
  await page.press("Take theirs");
  await page.press("Let other win");
  await page.says("The two sandboxes have the same files");
  assert.equal(p.inSandbox("shared"), "theirs\n");
  await page.takeBack("Took shared");
  await eventually(() => p.inSandbox("shared"), "ours\n");
});

test("a comment reaches the agent with its next prompt", async (p) => {
  p.start({ f: lines(5) });
  p.turn("Edit", "sed -i s/3/three/ f");
  const page = await p.open();
  await page.press("Comment");
  await page.getByRole("textbox").fill("A slip");
  await page.keyboard.press("Control+Enter");
  await page.says("1 open comment");
  await page.takeBack("next prompt");
  await page.toast("Withdrew").waitFor();

  await page.getByRole("button", { name: "Line 3:" }).click();
  await page.getByRole("textbox").fill("Use a digit");
  await page.press("Comment", page.locator(".panel"));
  await page.file("f").locator(".remark").getByText("Use a digit").waitFor();
  const told = p.turn("Go on");
  assert.match(told, /line three/);
  assert.match(told, /Use a digit/);
  assert.doesNotMatch(told, /A slip/);
  await eventually(() => page.locator(".remark").count(), 0);
});
