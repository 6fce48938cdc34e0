const { assert, eventually, lines, picture, test } = require("./harness.js");

const texts = (locator) => locator.allTextContents();

test("a diff has colours, changed words, two layouts and context that unfolds", async (p) => {
  const source = (price) => `package shop\n${lines(60).replaceAll("line", "// line")}var price = ${price} // each\n`;
  p.start({ "src/shop/cart.go": source(10), "dos.txt": "one\r\ntwo\r\n" });
  p.write({ "src/shop/cart.go": source(12), "dos.txt": "one\ntwo\r\nthree" });
  const page = await p.open();
  const file = page.file("src/shop/cart.go");
  await eventually(() => texts(file.locator(".changed .keyword")), ["var", "var"]);
  assert.deepEqual(await texts(file.locator("mark")), ["10", "12"]);
  assert.deepEqual(await texts(page.getByRole("treeitem")), ["Mdos.txt", "src/shop", "Mcart.go"]);
  assert.deepEqual(await texts(page.file("dos.txt").locator("code")), ["one␍", "one", "two", "threeno newline at the end"]);
  await page.says("2 files +3−2");

  await page.press("↑ Last 20", file);
  assert.equal(await file.locator("code").first().textContent(), "// line 38");
  await page.press("Show 38 unchanged lines", file);
  assert.equal(await file.locator("code").first().textContent(), "package shop");

  await page.press("Side by side");
  await file.locator(".chunk").last().scrollIntoViewIfNeeded();
  await eventually(() => texts(file.locator(".split:has(.changed) code")), ["var price = 10 // each", "var price = 12 // each"]);
});

test("the timeline has turns and steps, each with its own diff", async (p) => {
  p.start({ a: "a\n" });
  p.turn("Add two files", "echo b >b", "echo c >c");
  assert.throws(() => p.run("rm a; exit 4"));
  const page = await p.open();
  await eventually(() => page.files(), ["a", "b", "c"]);
  await page.entry("exit 4 · 1 deleted").click();
  await eventually(() => page.files(), ["a"]);
  await page.entry("Add two files").click();
  await eventually(() => page.files(), ["b", "c"]);
  await page.entry("echo c >c").click();
  await eventually(() => page.files(), ["c"]);
  await page.goBack();
  await page.getByRole("heading", { name: "Turn 1" }).waitFor();
});

test("a line leads to the step that wrote it", async (p) => {
  p.start({ f: lines(3) });
  p.run("sed -i s/1/one/ f");
  p.run("sed -i s/3/three/ f");
  const page = await p.open();
  await page.getByRole("button", { name: "Line 2:" }).click();
  await page.says("This line was there from the start.");
  await page.getByRole("button", { name: "Line 1:" }).click();
  await page.getByRole("link", { name: "step 1" }).click();
  await page.getByRole("heading", { name: "Step 1" }).waitFor();
  await eventually(() => texts(page.locator(".changed code")), ["line 1", "line one"]);
});

test("viewed marks last until the file changes, and a review has an end", async (p) => {
  p.start({});
  p.run("echo a >a; echo b >b");
  const first = await p.open();
  for (const name of ["a", "b"]) {
    await Promise.all([
      first.waitForResponse((r) => r.request().postData()?.includes("viewed")),
      first.file(name).getByRole("checkbox").click(),
    ]);
  }
  await first.press("Mark as reviewed");
  await first.says("Marked as reviewed up to checkpoint 1");

  p.snapfs("daemon", "stop");
  p.run("echo more >>b");
  const page = await p.open();
  await page.says("1 of 2 viewed");
  assert.equal(await page.file("a").getByRole("checkbox").isChecked(), true);
  assert.equal(await page.file("b").getByRole("checkbox").isChecked(), false);
  await page.getByRole("link", { name: "Since the last review" }).click();
  await eventually(() => texts(page.locator(".changed code")), ["more"]);
});

test("ignored files and git are summed up, and what can run code stands out", async (p) => {
  p.start({ ".gitignore": "node_modules\n.envrc\n", a: "a\n" });
  p.run(`mkdir -p node_modules/x/.vscode .github/workflows; echo {} >node_modules/x/.vscode/tasks.json; echo 1 >node_modules/x/i.js
    echo b >a; git commit -qam work; git config core.pager evil; echo on >.github/workflows/ci.yml; echo evil >.envrc; echo evil >.git/hooks/pre-push`);
  const page = await p.open();
  await page.says("4 files can run code later");
  await page.says("1 commit on main");
  assert.deepEqual(await texts(page.locator(".callout.warning button")), [
    ".envrc",
    ".git/config",
    ".git/hooks/pre-push",
    ".github/workflows/ci.yml",
  ]);
  await eventually(() => texts(page.file(".git/config").locator(".changed code")), ["\tpager = evil"]);
  await page.press("List the files of node_modules/");
  await page.getByRole("treeitem", { name: "i.js" }).click();
  await eventually(() => texts(page.file("node_modules/x/i.js").locator("code")), ["1"]);
});

test("pictures are shown, and what cannot be shown says so", async (p) => {
  p.start({ "a.png": picture(8, [255, 0, 0]), "b.bin": "\0a", "c.sh": "x\n", "e-old": lines(5) });
  p.write({ "a.png": picture(16, [0, 0, 255]), "b.bin": "\0bb", "d.txt": "x\n".repeat(5 << 20), "f.min": "y".repeat(3000) });
  p.run("chmod 755 c.sh; mv e-old e-new; mkdir g");
  const page = await p.open({ viewport: { width: 1400, height: 1600 } });
  await eventually(() => page.locator(".pictures img").evaluateAll((all) => all.map((img) => img.naturalWidth)), [8, 16]);
  await page.file("b.bin").getByText("A binary file: 2 B before, 3 B after.").waitFor();
  await page.file("c.sh").getByText("mode 644 → 755").waitFor();
  await page.file("d.txt").getByText("too big to show").waitFor();
  await page.file("e-new").getByText("e-old →").waitFor();
  await page.file("g").getByText("A directory").waitFor();
  await page.press("Show 1,000 more characters");
  await page.says("y".repeat(3000));
});

test("a long file and a long list exist only where they are in sight", async (p) => {
  p.start({});
  p.write({ a: lines(50_000), ...Object.fromEntries(Array.from({ length: 300 }, (_, i) => [`b/${1000 + i}`, `${i}\n`])) });
  const page = await p.open();
  await page.says("line 1");
  await page.locator(".chunk").nth(1249).scrollIntoViewIfNeeded();
  await page.says("line 50000");
  await page.getByRole("tree").press("End");
  await page.getByRole("tree").press("Enter");
  await eventually(() => texts(page.file("b/1299").locator("code")), ["299"]);
  assert.ok((await page.locator("body *").count()) < 5000);
});
