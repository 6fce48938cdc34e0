// Calls the page's server. Addresses are relative, so each carries the secret.

/** An error in the user's words, with the kind that the API gave it. */
export class Failure extends Error {
  /** @param {{kind: string, message: string, conflicts?: Conflict[]}} error */
  constructor(error) {
    super(error.message.charAt(0).toUpperCase() + error.message.slice(1));
    /** @type {string} */
    this.kind = error.kind;
    /** @type {Conflict[]} */
    this.conflicts = error.conflicts ?? [];
  }
}

/**
 * @param {unknown} error
 * @returns {Failure}
 */
export function failureOf(error) {
  return error instanceof Failure ? error : new Failure({ kind: "failed", message: String(error) });
}

/**
 * The result of each call.
 * @typedef {object} Results
 * @property {object} start
 * @property {Sandbox[]} sandboxes
 * @property {Status} status
 * @property {Checkpoint[]} log
 * @property {Turn[]} turns
 * @property {Listing} changes
 * @property {Content[]} contents
 * @property {Colours | null} colours
 * @property {Checkpoint | null} blame
 * @property {Marks} marks
 * @property {Marks} finish
 * @property {Remark[]} comments
 * @property {Remark} comment
 * @property {object} withdraw
 * @property {{plan: string}} preview
 * @property {Done} commit
 * @property {Done} keep
 * @property {Done} drop
 * @property {Done} take
 * @property {Done} undo
 * @property {Done} restore
 * @property {Done} update
 * @property {ConflictedFile} conflict
 * @property {Done} resolve
 */

/**
 * Makes a call. It throws a `Failure`.
 * @template {keyof Results} Name
 * @param {Name} name
 * @param {object} request
 * @param {string[]} [notes] Gets the warnings and hints that come with the result.
 * @returns {Promise<Results[Name]>}
 */
export async function call(name, request, notes) {
  let reply;
  try {
    const response = await fetch(`call/${name}`, { method: "POST", body: JSON.stringify(request) });
    reply = await response.json();
  } catch {
    throw new Failure({
      kind: "unreachable",
      message: '"snapfs review" does not answer. Run it again, and open the address that it prints.',
    });
  }
  if (reply.error) throw new Failure(reply.error);
  notes?.push(...reply.notes);
  return reply.result;
}

/**
 * Wraps a task so that it never runs twice at once. Requests that come while it
 * runs are served by one more run.
 * @param {() => Promise<void>} task
 * @param {number} pause Milliseconds between two runs.
 * @returns {() => Promise<void>}
 */
export function oneAtATime(task, pause) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await task();
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
    } finally {
      running = false;
    }
  };
}
