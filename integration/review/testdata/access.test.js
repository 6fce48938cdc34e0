const axe = require("axe-core");
const { assert, eventually, lines, picture, test, writeFiles } = require("./harness.js");

async function audit(page, view) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => axe.run({ resultTypes: ["violations"], preload: false }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const found = serious.flatMap(({ id, nodes }) => nodes.map((node) => `${view}: ${id}: ${node.html}: ${node.failureSummary}`));
  assert.deepEqual(found, []);
}

for (const colorScheme of ["light", "dark"]) {
  test(`an accessibility check finds nothing serious: ${colorScheme}`, async (p) => {
    const code = (word, n) => `func ${word}(a int) { print("${word}", ${n}) } // ${word}\n${lines(12)}x = ${n}\n`;
    p.start({ "src/a.go": code("old", 1), "b.png": picture(4, [9, 9, 9]), ".gitignore": "out\n" });
    p.snapfs("fork", "-s", p.name, `other-${colorScheme}`);
    p.turn("Edit", [
      "edit",
      () => p.write({ "src/a.go": code("new", 2), "b.png": picture(4, [99, 9, 9]), ".envrc": "x\n", out: "" }),
    ]);
    p.snapfs("comment", "-s", p.name, "src/a.go:1", "Why?");
    writeFiles(p.source, { "src/a.go": code("mine", 1) });
    const page = await p.open({ colorScheme, viewport: { width: 1400, height: 1300 } });
    await page.locator(".keyword").first().waitFor();
    await page.file("src/a.go").getByRole("button", { name: "Line 1:" }).click();
    await page.says("Written by");
    await page.press("Drop file", page.file(".envrc"));
    await page.toast("Dropped").waitFor();
    await audit(page, "the diff");
    await page.takeBack("Dropped");
    await page.toast("Took back").waitFor();
    await page.press("Side by side");
    await page.entry("edit").last().click();
    await page.press("Keys");
    await audit(page, "a dialog");
    await page.press("Close");
    await page.locator(".keyword").first().waitFor();
    await audit(page, "a turn, side by side");
    await page.keyboard.press("c");
    await page.says("Resolve the conflicts");
    await audit(page, "a refused commit");
    await page.press("Resolve the conflicts");
    await page.says("Use both");
    await audit(page, "conflicts");
  });
}

test("the keyboard alone does the work, at half a laptop's width", async (p) => {
  p.start({ f: lines(40) });
  p.run("echo junk >g");
  p.write({ f: lines(40, { 2: "good", 20: "bad", 38: "open" }), h: "h\n" });
  const page = await p.open({ viewport: { width: 640, height: 800 } });
  const keys = async (...names) => {
    for (const name of names) await page.keyboard.press(name);
  };
  await page.says("Hunk 3 of 3");
  assert.equal(
    await page.evaluate(() => [document.body, document.querySelector("#pane")].some((e) => e.scrollWidth > e.clientWidth)),
    false,
  );
  await keys("n", "j", "j", "x");
  await page.says("Hunk 2 of 2");
  await eventually(() => page.locator(".hunk").count(), 2);
  await keys("k", "y");
  await page.toast("Kept a hunk").waitFor();
  assert.equal(p.real("f"), lines(40, { 2: "good" }));
  await keys("u");
  await page.toast("Took back").waitFor();
  assert.equal(p.real("f"), lines(40));

  await keys("f", "End", "Enter");
  await page.file("h").locator("code").waitFor();
  await keys("ArrowDown", "Enter");
  await page.keyboard.type("Why? x y");
  await keys("Control+Enter");
  await page.file("h").locator(".remark").waitFor();
  await keys("v");
  await eventually(() => page.file("h").getByRole("checkbox").isChecked(), true);

  await keys("t", "End", "ArrowUp", "Enter");
  await page.says("Undo step 1");
  while (!(await page.evaluate(() => document.activeElement.textContent === "Undo step 1"))) await keys("Tab");
  await keys("Enter");
  await page.toast("Undid step 1").waitFor();
  await keys("c");
  await page.file("h").waitFor();
  await eventually(() => page.getByRole("button", { name: "Commit to my files" }).isEnabled(), true);
  while (!(await page.evaluate(() => document.activeElement.textContent === "Commit to my files"))) await keys("Tab");
  await keys("Enter");
  await page.says("Nothing is uncommitted");
  assert.deepEqual([p.sh("ls"), p.real("f")], ["f\nh\n", lines(40, { 2: "good", 38: "open" })]);
});
