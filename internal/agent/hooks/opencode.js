// Written by snapfs, which replaces or removes this file. It reports each prompt and tool
// call to "snapfs hook opencode". It never fails a call.
import { spawn } from "node:child_process"

const command = COMMAND
const timeout = TIMEOUT

// run gives one event to the hook, and resolves to the notice that it answers with, if any.
function run(event) {
  return new Promise((resolve) => {
    const hook = spawn(command[0], command.slice(1), { cwd: event.cwd, timeout, stdio: ["pipe", "pipe", "ignore"] })
    let output = ""
    hook.stdout.on("data", (data) => (output += data))
    hook.on("error", () => resolve(""))
    hook.on("close", () => resolve(output))
    hook.stdin.on("error", () => {})
    hook.stdin.end(JSON.stringify(event))
  }).then((output) => output && JSON.parse(output).hookSpecificOutput.additionalContext)
}

// reporter returns a function that sends events one at a time, in order. A subagent has a
// session of its own, and is reported as a worker of the session that started it.
function reporter(cwd, getSession) {
  const roots = new Map()
  async function rootOf(id) {
    if (!roots.has(id)) {
      const session = await getSession(id).catch(() => undefined)
      roots.set(id, session?.parentID ? await rootOf(session.parentID) : id)
    }
    return roots.get(id)
  }
  async function send(name, id, fields) {
    const root = id && (await rootOf(id))
    return run({ hook_event_name: name, cwd, session_id: root, agent_id: root === id ? undefined : id, ...fields })
  }
  let last = Promise.resolve()
  return (name, id, fields) => (last = last.then(() => send(name, id, fields)).catch(() => ""))
}

const call = (tool_name, tool_use_id, tool_input) => ({ tool_name, tool_use_id, tool_input })

// server is the plugin for opencode 1.
async function server({ directory, client }) {
  const report = reporter(directory, async (id) => (await client.session.get({ path: { id } })).data)
  const open = new Set()
  await report("start")
  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      const typed = parts.find((part) => part.type === "text" && !part.synthetic)
      const notice = typed && (await report("prompt", sessionID, { prompt: typed.text }))
      if (notice) typed.text += "\n\n" + notice
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      open.add(callID)
      await report("before", sessionID, call(tool, callID, args))
    },
    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      open.delete(callID)
      await report("after", sessionID, { ...call(tool, callID, args), exit_code: result?.metadata?.exit })
    },
    event: async ({ event: { type, properties } }) => {
      // A call that fails has no "after". Its part of the message changes to an error.
      const part = properties?.part
      if (type === "message.part.updated" && part?.state?.status === "error" && open.delete(part.callID)) {
        await report("after", part.sessionID, { ...call(part.tool, part.callID, part.state.input), exit_code: 1 })
      } else if (type === "session.idle") {
        await report("idle", properties.sessionID)
      }
    },
  }
}

// setup is the plugin for opencode 2.
async function setup(ctx) {
  if (!ctx.tool?.hook || !ctx.session?.hook) return
  const report = reporter(ctx.location.directory, async (sessionID) => ctx.session.get({ sessionID }))
  const prompted = new Set()
  await report("start")
  await ctx.session.hook("prompt", async ({ sessionID, prompt }) => {
    prompted.add(sessionID)
    const notice = await report("prompt", sessionID, { prompt: prompt.text })
    if (notice) prompt.text += "\n\n" + notice
  })
  await ctx.tool.hook("execute.before", async ({ tool, sessionID, id, input }) => {
    await report("before", sessionID, call(tool, id, input))
  })
  await ctx.tool.hook("execute.after", async ({ tool, sessionID, id, input, status, result }) => {
    await report("after", sessionID, { ...call(tool, id, input), exit_code: status === "error" ? 1 : result?.metadata?.exit })
  })
  const unloaded = new AbortController()
  async function watch() {
    for await (const { type, data } of ctx.event.subscribe({ signal: unloaded.signal })) {
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type) && prompted.has(data.sessionID)) {
        await report("idle", data.sessionID)
      }
    }
  }
  watch().catch(() => {})
  return () => unloaded.abort()
}

// The user and the project may each have a copy of this file, and each copy needs its own id.
const place = [...import.meta.url].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) >>> 0, 0)

export default { id: "snapfs-" + place.toString(16), server, setup }
