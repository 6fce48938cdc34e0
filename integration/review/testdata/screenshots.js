// Takes a picture of every view in both themes. The project is snapfs's first release,
// and the agent's calls are played through its hooks.

const { assert, picture, Project, writeFiles } = require("./harness.js");
const { test } = require("node:test");

const RELEASE = "6e1c7ff";
const UNITS = "internal/units/units.go";

function edit(p, name, ...pairs) {
  let text = p.inSandbox(name);
  for (const [before, after] of pairs) {
    assert.ok(text.includes(before), before);
    text = text.replace(before, after);
  }
  p.write({ [name]: text });
}

function work(p) {
  p.sh(`git -C "${__dirname}/../../.." archive ${RELEASE} | tar x`);
  p.start({ "docs/logo.png": picture(96, [157, 180, 245]) });
  p.snapfs("fork", "-s", p.name, "with-a-table");
  p.run(`sed -i 's/"w": 7 \\* day/&, "y": 365 * day/' ${UNITS}`, "with-a-table");
  const longer = () =>
    edit(
      p,
      UNITS,
      ['\t"math"\n', '\t"log"\n\t"math"\n'],
      ["and days or weeks such\n// as 7d and 2w.", "and days, weeks or years\n// such as 7d, 2w and 1y."],
      [
        '\tfor suffix, unit := range map[string]time.Duration{"d": day, "w": 7 * day} {',
        '\tunits := map[string]time.Duration{"d": day, "w": 7 * day, "y": 365 * day}\n\tfor suffix, unit := range units {',
      ],
      ["\tn *= scale\n", '\tn *= scale\n\tlog.Printf("DEBUG scaled %q to %v", number, n)\n'],
    );
  p.turn(
    "Let gc --older-than take years",
    "grep -rn ParseDuration --include=*.go .",
    [`Edit ${UNITS}`, longer],
    [
      "Edit internal/units/units_test.go",
      () =>
        edit(
          p,
          "internal/units/units_test.go",
          ['"2w": 336 * time.Hour', '"1y": 8760 * time.Hour'],
          ['"1e9w"', '"1e9w", "300y"'],
        ),
    ],
  );
  assert.throws(() => p.snapfs("run", "-s", p.name, "--", "grep", "-q", "1y", "docs/commands.md"));
  p.turn(
    "Document it, and check it in CI",
    ["Edit docs/commands.md", () => edit(p, "docs/commands.md", ["of that age, and", "of that age, such as `30d` or `1y`, and"])],
    "echo 'go vet ./internal/units' >>.ci/run",
    ["make build", () => p.write({ "bin/snapfs": "\0", "bin/snapfsd": "\0" })],
    ["convert docs/logo.png -negate docs/logo.png", () => p.write({ "docs/logo.png": picture(96, [59, 91, 219]) })],
    "git commit -qm 'Document years' docs/commands.md",
  );
  p.snapfs("comment", "-s", p.name, `${UNITS}:49`, "Leap years do not matter here. Say so in a comment.");
}

test("screenshots", async (t) => {
  const p = new Project(t, "snapfs");
  work(p);
  const page = await p.open({ viewport: { width: 1440, height: 860 }, timezoneId: "UTC" });
  const shoot = async (name) => {
    await page.mouse.move(700, 10);
    await page.waitForTimeout(2000);
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      await page.waitForTimeout(200);
      await page.screenshot({ path: `${process.env.OUT}/${name}-${colorScheme}.png` });
    }
    await page.emulateMedia({ colorScheme: "light" });
  };
  await page.says("can run code later");
  await shoot("overview");
  await page.getByRole("treeitem", { name: "units.go" }).click();
  await page.file(UNITS).locator(".keyword").first().waitFor();
  await page.file(UNITS).evaluate((file) => file.parentElement.scrollBy(0, -12));
  await page.evaluate(() => document.activeElement.blur());
  await shoot("uncommitted");
  await page.press("Side by side");
  await page.file(UNITS).getByRole("button", { name: "Line 46:" }).click();
  await page.says("Written by");
  await page.file(UNITS).getByRole("button", { name: "Drop hunk" }).last().click();
  await page.toast("Dropped").waitFor();
  await shoot("side-by-side");
  await page.press("Close the message");
  await page.press("Side by side");
  await page.entry("Document it").click();
  await shoot("turn");
  await page.entry(UNITS).click();
  await shoot("step");
  await page.entry("convert").click();
  await shoot("pictures");
  await page.entry(UNITS).click();
  await page.press("Restore to here…");
  await shoot("restore");
  await page.press("Cancel");
  await page.getByRole("link", { name: "Compare with" }).click();
  await shoot("against");
  await page.getByRole("link", { name: "All uncommitted" }).click();
  await page.press("Mark as reviewed");
  await page.getByRole("link", { name: "Since the last review" }).click();
  await shoot("since");
  await page.press("Close the message");
  await page.press("Commit…");
  await page.getByLabel("To a git branch").check();
  await page.says("gains");
  await shoot("commit");
  writeFiles(p.source, {
    [UNITS]: p.real(UNITS).replace('"w": 7 * day', '"w": 7 * day, "mo": 30 * day'),
    "docs/logo.png": picture(96, [0, 0, 0]),
  });
  await page.getByLabel("To my files").check();
  await page.says("Resolve the conflicts");
  await shoot("refused");
  await page.press("Resolve the conflicts");
  await page.press("Use both");
  await shoot("conflicts");
  await page.press("Close the message");
  await page.getByRole("link", { name: "All uncommitted" }).click();
  await page.setViewportSize({ width: 700, height: 860 });
  await shoot("narrow");
  await page.press("Timeline");
  await shoot("narrow-timeline");
  await page.setViewportSize({ width: 1440, height: 860 });
  await page.press("Keys");
  await shoot("keys");
  await page.press("Close");
  p.snapfs("daemon", "stop");
  await page.says("has stopped");
  await page.entry("make build").click();
  await shoot("gone");
});
