const { assert, eventually, lines, picture, test, writeFiles } = require("./harness.js");

test("a commit lands just what its preview showed", async (p) => {
  p.start({ f: lines(9) });
  p.write({ f: lines(9, { 2: "agent" }) });
  writeFiles(p.source, { f: lines(9, { 5: "mine" }) });
  const page = await p.open();
  await page.press("Commit…");
  await page.file("f").getByText("mine").waitFor();
  assert.deepEqual(await page.locator(".changed code").allTextContents(), ["line 2", "agent"]);

  p.write({ late: "unseen\n" });
  await page.press("Commit to my files");
  await page.locator(".toast.failed").waitFor();
  assert.equal(p.sh("ls"), "f\n");

  await page.file("late").waitFor();
  await page.press("Commit to my files");
  await page.says("Nothing is uncommitted");
  assert.deepEqual([p.real("f"), p.real("late")], [lines(9, { 2: "agent", 5: "mine" }), "unseen\n"]);
  await page.takeBack("Committed");
  await page.toast("Took back").waitFor();
  assert.deepEqual([p.real("f"), p.sh("ls")], [lines(9, { 5: "mine" }), "f\n"]);
});

test("a commit goes to a branch", async (p) => {
  p.start({ f: "old\n", ".gitignore": "out\n" });
  p.run("echo new >f; touch out g");
  const page = await p.open();
  await page.press("Drop file", page.file("g"));
  await eventually(() => page.files(), ["f"]);
  await page.press("Commit…");
  await page.getByLabel("To a git branch").check();
  await page.getByLabel("The branch's name").fill("main");
  await page.says("checked out");
  await page.getByLabel("The branch's name").fill("fix$1");
  await page.getByLabel("The commit's message").fill("Renew f");
  await page.says("what the branch fix$1 gains");
  await eventually(() => page.files(), ["f"]);
  await page.press("Commit to the branch");
  const advice = await page.toast("Committed to the branch").getByText("To take it back").textContent();
  // The key leaves the decision before alone, whose message would be busy or gone.
  await page.locator("body:not(.busy)").waitFor();
  await page.locator("#pane").press("u");
  assert.equal(await page.toast("Dropped g").and(page.locator(":not([aria-busy])")).count(), 1);
  assert.equal(p.sh("git log -1 --format=%s 'fix$1'; git show 'fix$1:f'; cat f"), "Renew f\nnew\nold\n");
  assert.equal(p.sh(`${advice.split(": ")[1]} >/dev/null; git branch`), "* main\n");
});

test("conflicts are resolved, and the result is committed", async (p) => {
  const dos = (changes) => Buffer.from(lines(30, { 15: "caf\xe9", ...changes }).replaceAll("\n", "\r\n"), "latin1");
  const [red, green, blue] = [picture(4, [255, 0, 0]), picture(4, [0, 255, 0]), picture(4, [0, 0, 255])];
  p.start({ f: dos({}), "one.png": red, "two.png": red });
  p.write({ f: dos({ 2: "agent 2", 10: "agent 10", 25: "agent 25" }), "one.png": green, "two.png": green });
  writeFiles(p.source, { f: dos({ 2: "mine 2", 10: "mine 10", 25: "mine 25" }), "one.png": blue, "two.png": blue });
  const page = await p.open();
  await page.press("Commit…");
  await page.press("Resolve the conflicts");
  await page.press("Use the sandbox's", page.getByRole("group", { name: "Conflict 1" }));
  await page.press("Use both", page.getByRole("group", { name: "Conflict 2" }));
  assert.equal(await page.getByRole("button", { name: "Save the result" }).isDisabled(), true);

  // Choices in one file outlast a decision on another.
  await page.press("Use yours", page.file("one.png"));
  await eventually(() => page.files(), ["f", "two.png"]);
  writeFiles(p.source, { "two.png": "newer" });
  await page.press("Commit the sandbox's");
  await page.toast("Your own file has changed").waitFor();
  writeFiles(p.source, { "two.png": blue });
  await page.press("Commit the sandbox's");
  await eventually(() => page.files(), ["f"]);
  await page.getByLabel("The result of conflict 3").fill("typed\nby hand");
  await page.press("Save the result");
  await page.says("No conflicts are left");
  await page.press("Commit…");
  await page.press("Commit to my files");
  await page.says("Nothing is uncommitted");
  const real = (name) => require("node:fs").readFileSync(`${p.source}/${name}`);
  assert.deepEqual(
    [real("f"), real("one.png"), real("two.png")],
    [dos({ 2: "agent 2", 10: "agent 10\nmine 10", 25: "typed\nby hand" }), blue, green],
  );
});
