const { assert, eventually, lines, test } = require("./harness.js");

test("new work appears without moving what is being read", async (p) => {
  p.start({});
  p.write({ m: lines(2000) });
  p.sh(`for i in $(seq 90); do snapfs checkpoint -s ${p.name} -m "saved $i."; done`);
  const page = await p.open();
  await page.says("line 1");
  await page.locator(".chunk").nth(20).scrollIntoViewIfNeeded();
  await page.entry("saved 90.").waitFor();
  await eventually(() => page.locator("#timeline .rows").evaluate((rows) => rows.offsetHeight > 90 * 40), true);
  await page.getByRole("listbox").evaluate((list) => list.scrollTo(0, 3200));
  await page.entry("saved 15.").getByText("no changes").waitFor();
  await page.says("line 820");
  const places = () => Promise.all([page.getByText("line 820").boundingBox(), page.entry("saved 15.").boundingBox()]);
  const before = await places();
  const height = await page.locator("#timeline .rows").evaluate((rows) => rows.offsetHeight);

  p.run("seq 30 >a");
  await eventually(() => page.locator("#timeline .rows").evaluate((rows, height) => rows.offsetHeight > height, height), true);
  await page.says("Show the newer changes");
  await eventually(places, before);
  await page.press("Show the newer changes");
  await page.getByRole("treeitem", { name: "added a" }).waitFor();
  await eventually(places, before);
});

test("the page waits for a sandbox, and outlasts it", async (p) => {
  const page = await p.open({ flags: [] });
  await page.says("This project has no sandbox yet");
  p.start({});
  await page.says("Nothing is uncommitted");
  p.write({ a: "unsaved\n" });
  await page.file("a").getByText("unsaved").waitFor();
  p.snapfs("rm", "-s", p.name, "--force");
  await page.says("This project has no sandbox yet");
});

test("real files that are recorded in place are followed too", async (p) => {
  p.sh("echo old >f; snapfs mount . --strategy none");
  const page = await p.open();
  await page.says("records your real files");
  p.sh("echo new >f");
  await page.press("Drop file");
  await page.toast("Dropped f from your real files").waitFor();
  assert.equal(p.real("f"), "old\n");
});

test("there is a way back when the daemon or the server has gone", async (p) => {
  p.start({});
  p.run("echo a >a");
  const page = await p.open();
  await page.file("a").getByText("Keep file").waitFor();
  p.snapfs("daemon", "stop");
  await page.says("The snapfs daemon has stopped");
  await page.entry("echo a").click();
  await page.says("This cannot be shown");
  await page.press("Start it again");
  await eventually(() => page.files(), ["a"]);
  assert.equal(await page.locator("#connection").textContent(), "");
  p.server.kill();
  await page.says('"snapfs review" has stopped');
});
