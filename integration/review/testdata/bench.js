// Measures the page beside difit, on the same changes to a copy of Go's src tree.

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const http = require("node:http");
const net = require("node:net");
const { test } = require("node:test");
const { browser, lines, Project } = require("./harness.js");

const SAMPLES = 5;
const MARK = "edited_for_the_benchmark";
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Times a command from its start, and its page from its opening, until a changed line is painted. */
async function firstScreen(command, cwd) {
  const context = await (await browser()).newContext({ viewport: { width: 1440, height: 860 } });
  const page = await context.newPage();
  const started = performance.now();
  const server = spawn("sh", ["-c", command], { cwd, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  try {
    const address = await new Promise((resolve, reject) => {
      server.on("exit", () => reject(new Error(`${command} ended`)));
      server.stdout.on("data", (text) => /http:\S+/.test(text) && resolve(/http:\S+/.exec(text)[0]));
    });
    const opened = performance.now();
    await page.goto(address.replace("localhost", "127.0.0.1"), { waitUntil: "commit" });
    await page.waitForFunction((mark) => document.body?.textContent.includes(mark), MARK, { polling: "raf", timeout: 600_000 });
    await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
    return { whole: performance.now() - started, page: performance.now() - opened };
  } finally {
    process.kill(-server.pid);
    await context.close();
  }
}

for (const files of [20, 2000]) {
  test(`the first screen of ${files} files`, async (t) => {
    const p = new Project(t, `go-${files}`);
    p.sh(`cp -r "$GOROOT/src/." .; chmod -R u+w .`);
    p.start({});
    const edit = `git ls-files -z '*.go' | head -z -n ${files} | xargs -0 sed -i -e '1s|$| // ${MARK}|' -e '20a // one more line' -e 40d`;
    p.run(edit);
    p.sh(edit);
    const ours = [];
    const theirs = [];
    for (let i = 0; i < SAMPLES; i++) {
      ours.push(await firstScreen(`exec snapfs review --no-open -s ${p.name}`, p.source));
      theirs.push(
        await firstScreen(`git diff | difit --no-open --host 127.0.0.1 --mode inline --port ${await freePort()}`, p.source),
      );
    }
    for (const [part, label] of Object.entries({ whole: "from the command's start", page: "from the page's opening" })) {
      const [a, b] = [ours, theirs].map((samples) => median(samples.map((sample) => sample[part])));
      console.log(
        `${files} files, ${label}: snapfs ${a.toFixed(0)} ms, difit ${b.toFixed(0)} ms, ${(b / a).toFixed(1)} times faster`,
      );
    }
  });
}

/** Scrolls 60 pixels a frame at five places, and prints how long the frames took. */
async function scroll(page, selector, label) {
  await page.waitForTimeout(5000);
  const frames = await page.locator(selector).evaluate(async (box) => {
    const frame = () => new Promise(requestAnimationFrame);
    const times = [];
    for (const place of [0, 0.25, 0.5, 0.75, 0.9]) {
      box.scrollTop = place * box.scrollHeight;
      for (let i = 0, last = await frame(); i < 120; i++) {
        box.scrollTop += 60;
        const now = await frame();
        times.push(now - last);
        last = now;
      }
    }
    return times.sort((a, b) => a - b);
  });
  const late = frames.filter((ms) => ms > 25).length;
  console.log(
    `${label}: median frame ${median(frames).toFixed(1)} ms, longest ${frames.at(-1).toFixed(0)} ms, ${late} of ${frames.length} late`,
  );
}

test("a file of 50,000 changed lines", async (t) => {
  const p = new Project(t, "long-file");
  const code = (word) => lines(25_000).replaceAll(/line (\d+)/g, `var ${word}$1 = f("text", $1) // a remark`);
  p.start({ "long.go": code("before") }).write({ "long.go": code("after") });
  const page = await p.open({ viewport: { width: 1440, height: 860 } });
  await page.says("before1");
  await scroll(page, "#pane", "50,000 changed lines");
});

test("a history of 10,000 steps", async (t) => {
  const p = new Project(t, "long-history").start({});
  const agent = new http.Agent({ keepAlive: true });
  const call = async (name, body) => {
    const request = http.request({
      agent,
      socketPath: `${process.env.SNAPFS_STORE}/daemon.sock`,
      method: "POST",
      path: `/v1/${name}`,
    });
    const [response] = await once(request.end(JSON.stringify(body)), "response");
    return require("node:stream/consumers").json(response);
  };
  for (let i = 1; i <= 10_000; i++) {
    const { id } = await call("begin-step", { sandbox: p.name, command: ["edit", `file${i % 50}`] });
    p.write({ [`file${i % 50}`]: `${i}\n` });
    await call("end-step", { id, exit_code: 0 });
  }
  agent.destroy();
  const page = await p.open({ viewport: { width: 1440, height: 860 } });
  await page.waitForFunction(() => document.querySelector("#timeline .rows")?.offsetHeight > 400_000);
  await scroll(page, "#timeline", "10,000 steps");
});
