const fs = require("node:fs");
const { assert, eventually, test } = require("./harness.js");

const MARKUP = `<img src=x onerror=alert(1) class=planted>`;

test("names, contents, prompts, commands and comments stay text", async (p) => {
  p.start({});
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" class="planted" onload="alert(1)"/>`;
  const script = `<script class=planted>alert(1)</script>`;
  p.turn(`prompt ${MARKUP}`, [
    `command ${MARKUP}`,
    () => p.write({ [MARKUP]: `${MARKUP}\n`, "a.html": `${script}\n`, "b.svg": `${svg}\n` }),
  ]);
  p.snapfs("comment", "-s", p.name, "a.html:1", `comment ${MARKUP}`);
  const page = await p.open();
  await eventually(() => page.files(), [MARKUP, "a.html", "b.svg"]);
  await page.file("b.svg").locator(".keyword").first().waitFor();
  assert.deepEqual(await page.locator(".side code").allTextContents(), [MARKUP, script, svg]);
  await page.file("a.html").getByText(`comment ${MARKUP}`).waitFor();
  await page.entry(`prompt ${MARKUP}`).waitFor();
  await page.entry(`command ${MARKUP}`).waitFor();
  await page.press("Keep file", page.file(MARKUP));
  await page.toast(`Kept ${MARKUP}`).waitFor();
  assert.equal(await page.locator(".planted").count(), 0);
  assert.equal(p.real(MARKUP), `${MARKUP}\n`);
});

test("what could hide is spelled out, and any name can be decided", async (p) => {
  p.start({});
  p.write({ "a\nb": "if (admin) \u202e{\x1b[2J\n", "c*": "star\n", cc: "other\n" });
  for (const byte of [0xfe, 0xff])
    fs.writeFileSync(Buffer.concat([Buffer.from(`${p.mount}/d`), Buffer.from([byte])]), Buffer.from([0xe9, byte, 10]));
  const page = await p.open();
  await eventually(() => page.files(), ["a␊b", "c*", "cc", "d\\xfe", "d\\xff"]);
  await page.says("if (admin) ⟨U+202E⟩{⟨U+001B⟩[2J");
  await page.file("d\\xff").getByRole("button", { name: "Line 1:" }).click();
  await page.says("newer than the last checkpoint");
  await page.press("Keep file", page.file("d\\xff"));
  await eventually(() => page.files(), ["a␊b", "c*", "cc", "d\\xfe"]);
  await page.press("Keep file", page.file("c*"));
  await page.toast("Kept c*").waitFor();
  assert.equal(p.sh("ls -b"), "c*\nd\\377\n");
});
