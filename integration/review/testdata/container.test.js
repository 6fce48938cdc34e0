const { assert, eventually, test } = require("./harness.js");

test("a container's files have a section of their own", async (p) => {
  p.start({}, "--in", `image:${process.env.IMAGE}`);
  p.run("echo inside >/etc/added; echo work >z");
  const page = await p.open();
  await eventually(
    () => page.locator("#pane h2").allTextContents(),
    ["z", "In containers · outside the project, and never committed", "/etc/added"],
  );
  const file = page.file("/etc/added");
  await file.getByText("inside").waitFor();
  assert.equal(await file.getByRole("button", { name: "Keep file" }).count(), 0);
  await page.press("Drop file", file);
  await eventually(() => page.files(), ["z"]);
  p.run("test ! -e /etc/added");
  p.snapfs("rm", "-s", p.name, "--force");
});
