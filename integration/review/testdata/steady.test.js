// The page stays still under a person's hands, and decides only what is before their eyes.

const { assert, eventually, lines, test } = require("./harness.js");

const topOf = async (locator) => Math.round((await locator.boundingBox()).y);
const line = (page, text) => page.getByText(text, { exact: true });

/** Holds back the page's calls of one name, until the returned function is called. */
async function hold(page, name) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(`**/call/${name}`, (route) => released.then(() => route.continue()));
  return release;
}

test("a kept hunk leaves the page where it is, and the focus on the next one", async (p) => {
  p.start({ f: lines(600) });
  const many = Object.fromEntries(Array.from({ length: 60 }, (_, i) => [400 + i, `more ${i}`]));
  p.write({ f: lines(600, { 200: "first", 220: "second", 240: "third", ...many }) });
  const page = await p.open();
  await page.press("Show 196 unchanged lines");
  await page.locator(".chunk").nth(4).scrollIntoViewIfNeeded();
  await line(page, "line 203").click();
  await line(page, "line 190").evaluate((code) => code.scrollIntoView());
  const before = await topOf(line(page, "line 195"));
  await page.keyboard.press("y");
  await page.says("Hunk 1 of 3");
  assert.equal(await topOf(line(page, "line 195")), before);
  assert.match(await page.locator(":focus").textContent(), /^Hunk 1 of 3/);
});

test("a kept file leaves the page where it is", async (p) => {
  p.start({});
  p.write({ a: lines(5), b: lines(5), c: lines(90) });
  const page = await p.open();
  await line(page, "line 6").waitFor();
  const before = await topOf(page.file("a"));
  await page.press("Keep file", page.file("b"));
  await eventually(() => page.files(), ["a", "c"]);
  assert.equal(await topOf(page.file("a")), before);
});

test("what is read and typed follows its line", async (p) => {
  p.start({ f: lines(300).replaceAll("line", "was") });
  p.write({ f: lines(300) });
  const page = await p.open();
  await page.says("was 1");
  await page.locator(".chunk").nth(11).scrollIntoViewIfNeeded();
  await page.getByRole("button", { name: "Line 160:" }).click();
  await page.getByLabel("Comment for the agent").fill("Why?");
  await page.says("This line is newer");
  await line(page, "line 150").evaluate((code) => code.scrollIntoView());
  const before = await topOf(line(page, "line 155"));
  p.write({ f: `${"above\n".repeat(100)}${lines(300)}below\n` });
  await page.press("Show the newer changes");
  await page.file("f").getByText("+401").waitFor();
  await eventually(() => page.locator(".chunk").count(), 18);
  assert.equal(await topOf(line(page, "line 155")), before);
  await page.press("Side by side");
  assert.equal(await topOf(line(page, "line 155")), before);
  await page.press("Comment", page.locator(".panel"));
  await page.file("f").getByText("For the agent · f:260").waitFor();
});

test("a key decides nothing that is out of sight or not chosen", async (p) => {
  p.start({});
  p.write({ a: "a\n", b: lines(200) });
  const page = await p.open();
  const drops = [];
  page.on("request", (request) => request.url().endsWith("/drop") && drops.push(request.postData()));
  await page.file("a").locator("code").click();
  await page.locator(".chunk").last().scrollIntoViewIfNeeded();
  await page.keyboard.press("x");
  await page.file("a").getByRole("button", { name: "Line 1:" }).click();
  await page.keyboard.press("Tab");
  await page.keyboard.press("x");
  await page.says("This line is newer");
  assert.deepEqual(drops, []);
});

test("a file is not kept while its newer lines are still to come", async (p) => {
  p.start({});
  p.write({ f: "seen\n" });
  const page = await p.open();
  await line(page, "seen").waitFor();
  const release = await hold(page, "contents");
  p.write({ f: "unseen\n" });
  await Promise.all([page.waitForRequest("**/contents"), page.press("Show the newer changes")]);
  await page.press("Keep file");
  await page.locator(".toast").waitFor();
  release();
  assert.equal(p.sh("ls"), "");
});

test("a way back outlasts an attempt that came too soon or failed", async (p) => {
  p.start({});
  p.write({ a: "a\n", b: "b\n" });
  const page = await p.open();
  await page.press("Drop file", page.file("a"));
  await eventually(() => page.files(), ["b"]);
  const release = await hold(page, "drop");
  await page.press("Drop file");
  await page.keyboard.press("u");
  release();
  await page.toast("Dropped b").waitFor();
  assert.equal(await page.toast("Dropped a").count(), 1);

  p.write({ b: "in the way\n" });
  await page.takeBack("Dropped b");
  await page.locator(".toast.failed").waitFor();
  p.write({ b: null });
  await page.takeBack("Dropped b");
  await page.toast("Took back").waitFor();
  assert.equal(p.inSandbox("b"), "b\n");
});

test("the focus stays on its control while the agent works", async (p) => {
  p.start({ ".gitignore": "one\ntwo\n" });
  p.run("echo a >a; mkdir one two; touch one/x two/x");
  for (const text of ["First", "Second"]) p.snapfs("comment", "-s", p.name, "a", text);
  const page = await p.open();
  await page.getByRole("button", { name: "List the files of one/" }).press("Enter");
  await page.file("one/x").waitFor();
  assert.equal(await page.evaluate(() => document.activeElement.ariaLabel), "Hide the files of one/");

  await page.locator("summary").press("Enter");
  p.snapfs("comment", "-s", p.name, "a", "Third");
  await page.says("3 open comments");
  await page.keyboard.press("Tab");
  p.snapfs("comment", "-s", p.name, "a", "Fourth");
  await page.says("4 open comments");
  assert.match(await page.evaluate(() => document.activeElement.closest(".remark")?.textContent ?? ""), /First/);
});

test("a carriage return shows on a line that is added to a file without them", async (p) => {
  p.start({ f: "one\n" });
  p.write({ f: "one\ntwo\r\n" });
  const page = await p.open();
  await page.says("two");
  assert.deepEqual(await page.locator(".row code").allTextContents(), ["one", "two␍"]);
});
