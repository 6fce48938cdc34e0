// What the browser tests share: a project with a sandbox, and its page in Chromium.

const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const runner = require("node:test");
const { chromium } = require("playwright-core");

// This only ends a hang.
const PATIENCE = 60_000;

let launched;
function browser() {
  launched ??= chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  return launched;
}
runner.after(async () => (await launched)?.close());

/** Numbered lines, with some replaced. */
function lines(count, changes = {}) {
  return Array.from({ length: count }, (_, i) => `${changes[i + 1] ?? `line ${i + 1}`}\n`).join("");
}

function writeFiles(dir, files) {
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(dir, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    if (content === null) fs.rmSync(file);
    else fs.writeFileSync(file, content);
  }
}

/** Waits until read() gives what is wanted. */
async function eventually(read, want) {
  for (const end = Date.now() + PATIENCE; Date.now() < end; await new Promise((resolve) => setTimeout(resolve, 50))) {
    if (JSON.stringify(await read()) === JSON.stringify(want)) return;
  }
  assert.deepEqual(await read(), want);
}

let projects = 0;

class Project {
  constructor(t, name = `p${++projects}`) {
    this.t = t;
    this.name = name;
    this.source = path.join(process.env.HOME, name);
    this.mount = path.join(process.env.WORK, `${name}-mount`);
    fs.mkdirSync(this.source);
  }

  /** Makes a git repository of the files, and a sandbox of it. */
  start(files, ...flags) {
    writeFiles(this.source, files);
    this.sh("git init -q; git add .; git commit -q --allow-empty -m start");
    this.snapfs("mount", this.source, this.mount, "--name", this.name, ...flags);
    return this;
  }

  sh(script, cwd = this.source, input = "") {
    return execFileSync("bash", ["-ec", script], { cwd, input, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });
  }

  snapfs(...args) {
    return execFileSync("snapfs", args, { cwd: this.source, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });
  }

  run(script, sandbox = this.name) {
    this.snapfs("run", "-s", sandbox, "--", "sh", "-c", script);
  }

  /** Writes files in the sandbox, outside any step. */
  write(files) {
    writeFiles(this.mount, files);
  }

  real(name) {
    return fs.readFileSync(path.join(this.source, name), "utf8");
  }

  inSandbox(name) {
    return fs.readFileSync(path.join(this.mount, name), "utf8");
  }

  hook(event, fields) {
    const payload = { hook_event_name: event, session_id: "session", cwd: this.mount, ...fields };
    return this.sh("snapfs hook claude", this.mount, JSON.stringify(payload));
  }

  /** Plays an agent's turn through its hooks. A call is a command, or [command, what it does]. */
  turn(prompt, ...calls) {
    const told = this.hook("UserPromptSubmit", { prompt });
    for (const call of calls) this.call(...[call].flat());
    return told;
  }

  call(command, act = () => this.sh(command, this.mount)) {
    this.calls = (this.calls ?? 0) + 1;
    const [, edited] = /^Edit (.*)/.exec(command) ?? [];
    const tool = edited
      ? { tool_name: "Edit", tool_input: { file_path: path.join(this.mount, edited) } }
      : { tool_name: "Bash", tool_input: { command } };
    const call = { ...tool, tool_use_id: `call-${this.calls}` };
    this.hook("PreToolUse", call);
    act();
    this.hook("PostToolUse", { ...call, tool_response: { stdout: "" } });
  }

  /** Starts "snapfs review", and returns its address. */
  async serve(flags = ["-s", this.name]) {
    const server = spawn("snapfs", ["review", "--no-open", ...flags], { cwd: this.source, stdio: ["ignore", "pipe", "inherit"] });
    this.server = server;
    this.t.after(() => server.kill());
    const [address] = await Promise.race([once(server.stdout, "data"), once(server, "exit")]);
    return String(address).trim();
  }

  /** Opens the page. It must throw no error, break no policy and load nothing from elsewhere. */
  async open({ flags, ...options } = {}) {
    const address = await this.serve(flags);
    const context = await (await browser()).newContext({ viewport: { width: 1400, height: 900 }, ...options });
    const page = await context.newPage();
    const faults = [];
    page.setDefaultTimeout(PATIENCE);
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push(`a script ran: ${dialog.message()}`));
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(address) || faults.push(`it loaded ${request.url()}`));
    this.t.after(async () => {
      if (this.failed) console.log(await page.locator("body").ariaSnapshot());
      await context.close();
      assert.deepEqual(faults, []);
    });
    await page.goto(address);
    return Object.assign(page, {
      press: (name, within = page) => within.getByRole("button", { name, exact: true }).click(),
      file: (name) => page.getByRole("article", { name, exact: true }),
      files: () => page.locator("article h2").allTextContents(),
      entry: (text) => page.getByRole("option").filter({ hasText: text }).first(),
      says: (text) => page.getByText(text).first().waitFor(),
      toast: (text) => page.locator(".toast").filter({ hasText: text }).last(),
      takeBack: async (text) => {
        await page.press("Take back", page.toast(text));
      },
    });
  }
}

/** Declares a test that gets a new project. */
function test(name, body) {
  runner.test(name, async (t) => {
    const project = new Project(t);
    try {
      await body(project);
    } catch (error) {
      project.failed = true;
      throw error;
    }
  });
}

/** A PNG of one colour. */
function picture(size, [red, green, blue]) {
  const zlib = require("node:zlib");
  const chunk = (type, data) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    const packed = zlib.gzipSync(body); // Its trailer has the same checksum as a chunk's.
    const out = Buffer.concat([Buffer.alloc(4), body, Buffer.alloc(4)]);
    out.writeUInt32BE(data.length, 0);
    out.writeUInt32BE(packed.readUInt32LE(packed.length - 8), out.length - 4);
    return out;
  };
  const row = Buffer.from([0, ...Array(size).fill([red, green, blue]).flat()]);
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", Buffer.from([0, 0, 0, size, 0, 0, 0, size, 8, 2, 0, 0, 0])),
    chunk("IDAT", zlib.deflateSync(Buffer.concat(Array(size).fill(row)))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

module.exports = { assert, browser, eventually, lines, picture, Project, test, writeFiles };
