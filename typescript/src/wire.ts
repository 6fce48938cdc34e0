// Code generated from internal/rpc/api by "make api". DO NOT EDIT.

/** Base64 is text that is not UTF-8. */
export interface Base64 {
  base64: string;
}

/** BeginStepRequest opens a step, after saving stray edits. The sandbox is mounted if it was not. */
export interface BeginStepRequest {
  command?: Array<Text> | null;
  /** `config` is the absolute path of the user's settings, which may be missing. */
  config?: Text;
  /** `create` makes a sandbox of the project at `cwd` if it has none. */
  create?: boolean;
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  /** `execution` asks for the command to be routed. Without it the caller runs it on the host. */
  execution?: Execution | null;
  /** `hold` keeps the response open until the step ends. If the connection closes first, the step is recorded as incomplete. */
  hold?: boolean;
  /** `home` is the user's home directory. */
  home?: Text;
  message?: string;
  /** `no_step` only prepares the sandbox: nothing is recorded, and no end is due. */
  no_step?: boolean;
  sandbox?: string;
  tool?: string;
  /** `trial` runs the tool in a throw-away fork of the sandbox. It needs `hold`. */
  trial?: Trial | null;
}

/**
 * BisectRequest asks where to run a command next, in the search for the first checkpoint at which it fails. The owner remembers
 * nothing between two requests.
 */
export interface BisectRequest {
  /** `good` is a revision at which the command passes, by default 0. `bad` is one at which it fails, by default the present. */
  bad?: string;
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  /** `good` is a revision at which the command passes, by default 0. `bad` is one at which it fails, by default the present. */
  good?: string;
  /** `runs` lists all the runs so far. */
  runs?: Array<BisectRun> | null;
  sandbox?: string;
}

/** BisectRun is how the command ended at the revision that a Bisection named. */
export interface BisectRun {
  at: string;
  exit_code: number;
}

/** Bisection is the answer of a search, or else its next run. */
export interface Bisection {
  /** `first` is the first checkpoint at which the command fails, with a summary. */
  first?: Checkpoint;
  /** `left` counts the states that may still be the first to fail. */
  left: number;
  /** `next`, unless `first` is set, is the revision to run the command at. "" is the present. */
  next: string;
}

/** Blame is a file's lines, and the checkpoints that they name, oldest first. */
export interface Blame {
  checkpoints: Array<Checkpoint> | null;
  lines: Array<BlamedLine> | null;
}

/** BlamedLine is one line of a file. */
export interface BlamedLine {
  /**
   * `checkpoint` last changed the line. It is 0 for a line from the start, and null for an edit that no checkpoint holds yet.
   */
  checkpoint: number | null;
  /** `line` counts from 1, and `text` lacks the newline. */
  line: number;
  /** `old_path` is the file's name at that checkpoint, if it was another. */
  old_path?: Text;
  /** `or_earlier` says that gc gave up the versions before that checkpoint. */
  or_earlier?: boolean;
  /** `line` counts from 1, and `text` lacks the newline. */
  text: Text;
}

/** Branch is a git branch on which a commit has landed the work, or would. */
export interface Branch {
  /** `added` counts the commits that it gained. With none, it held the work already. */
  added: number;
  /** `commit` is its tip. It is empty in a dry run. */
  commit?: string;
  name: Text;
  /** `previous` is its tip before. It is empty for a new branch. */
  previous?: string;
}

/** Caller holds what the store's owner cannot know of the user who calls it. */
export interface Caller {
  /** `config` is the absolute path of the user's settings, which may be missing. */
  config?: Text;
  /** `home` is the user's home directory. */
  home?: Text;
}

/** Change is one changed path. */
export interface Change {
  /** `directory` says that the path is, or was, a directory. */
  directory?: boolean;
  /** `folded` says, in an outcome, that a fold counts the change. */
  folded?: boolean;
  /** `hunks` is too. A change in a git directory or in a container has them only for people, and without ids. */
  hunks?: Array<Hunk>;
  ignored: boolean;
  /** `lines` is there if it was asked for. */
  lines?: Lines;
  location: string;
  old_path: string;
  /** `path_base64` and `old_path_base64` hold the bytes of a path that is not UTF-8. */
  old_path_base64?: string;
  path: string;
  /** `path_base64` and `old_path_base64` hold the bytes of a path that is not UTF-8. */
  path_base64?: string;
  /** `statement` and `rows`, the number that it affected, are there for a database. */
  rows?: number;
  /** `sides` is there if it was asked for. */
  sides?: Sides;
  /** `statement` and `rows`, the number that it affected, are there for a database. */
  statement?: string;
  /** `status` is added, modified, deleted, renamed or type_changed, or for a statement executed or reverted. */
  status: string;
}

/** CheckRequest checks the store. */
export interface CheckRequest {
  read_data?: boolean;
  repair?: boolean;
}

/** Checked is what a check found. The store is sound if it has no problems. */
export interface Checked {
  checkpoints: number;
  problems: Array<Problem> | null;
  /** `repairs` says what a repair did, a sentence each. */
  repairs?: Array<string>;
  sandboxes: number;
}

/** Checkpoint is one entry of a sandbox's history. */
export interface Checkpoint {
  /** `turn` is the number of the turn that the step belongs to, and `agent` whose that is. */
  agent?: string;
  /** `background` says that the command may have gone on after the step. */
  background?: boolean;
  command?: Array<Text> | null;
  /** `cwd` is relative to the root, which is ".". */
  cwd?: Text;
  duration_ms?: number;
  environment?: string;
  exit_code?: number;
  /** `exit_unknown` says that an agent reported the end without a status. `exit_code` is -1. */
  exit_unknown?: boolean;
  /** `given_up` says, in a log or a show, that the contents of its files are gone. */
  given_up?: boolean;
  id: string;
  /** `images` names the images of its containers, for those that have one. */
  images?: Array<string>;
  /** `incomplete` says that nobody reported the step's end. Its `exit_code` is -1. */
  incomplete?: boolean;
  kind: string;
  message: string;
  /** `not_covered` lists the mounts of its containers, whose files it does not hold. */
  not_covered?: Array<string>;
  number: number;
  /** `outside` lists the files outside the project that an agent's call is known to have changed. */
  outside?: Array<Text>;
  /**
   * `overlaps` says that another step ran at the same time, or that a checkpoint took changes meanwhile. Changes went to
   * whichever was recorded first.
   */
  overlaps?: boolean;
  /** `prompt` is the turn's, in a log with summaries. */
  prompt?: string;
  /** `summary` sums up its changes, where a call says that it gives one. */
  summary?: Summary;
  tags: Array<string> | null;
  time: string;
  tool?: string;
  /** `turn` is the number of the turn that the step belongs to, and `agent` whose that is. */
  turn?: number;
}

/** CheckpointRequest saves the present state. */
export interface CheckpointRequest {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  message?: string;
  sandbox?: string;
  tags?: Array<string> | null;
}

/** CollectRequest frees what nothing needs. */
export interface CollectRequest {
  /** `older_than_ms`, if set, also gives up the file contents of untagged checkpoints older than that. */
  older_than_ms?: number | null;
  /** `upgrade` first moves the store to the newest format, which older releases refuse. */
  upgrade?: boolean;
}

/** Collected is what a collection freed. */
export interface Collected {
  /** `format` is the number of the store's format, and `upgraded` says that this call moved it there. */
  format: number;
  freed_bytes: number;
  /** `pruned` counts the checkpoints that gave up their contents. */
  pruned: number;
  store_bytes: number;
  /** `format` is the number of the store's format, and `upgraded` says that this call moved it there. */
  upgraded?: boolean;
}

/** Comment is a remark that is open until it has reached the agent or is withdrawn. */
export interface Comment {
  end_line?: number;
  /** `id` counts from 1 in each sandbox, and is never given out again. */
  id: number;
  /** `line` is 0 for a whole file. Lines are numbered as when the comment was left. */
  line: number;
  /** `path` is relative to the root. */
  path: Text;
  /** `quote` holds those lines as they were then, cut short if they are long or many. */
  quote?: Array<string>;
  rev?: string;
  text: string;
  time: string;
}

/** CommentRequest leaves a remark for the agent. */
export interface CommentRequest {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  /** `end_line` is the last line of a range. */
  end_line?: number;
  /** `line` counts from 1. Without it the comment is about the whole file. */
  line?: number;
  path: Text;
  /** `qualified` says that `path` may be written PATH:LINE or PATH:LINE-END. It is taken so unless a file has that very name. */
  qualified?: boolean;
  /**
   * `rev` is the state whose lines are meant, such as "base" for deleted ones. The default is the present, or the base for a file
   * that has been deleted.
   */
  rev?: string;
  sandbox?: string;
  text: string;
}

/** CommitRequest merges the sandbox's changes into its source. */
export interface CommitRequest {
  /**
   * `branch`, if given, lands the work as that git branch, and leaves the source's files, HEAD and index alone. `message` is for
   * its last commit.
   */
  branch?: Text | null;
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  dry_run?: boolean;
  /**
   * `environ` is the caller's environment, as NAME=VALUE, in which git finds the author of a branch's commit. The owner's never
   * counts.
   */
  environ?: Array<Text> | null;
  force?: boolean;
  /** `hunks` lands the hunks with these ids, besides `paths`. */
  hunks?: Array<string> | null;
  /**
   * `branch`, if given, lands the work as that git branch, and leaves the source's files, HEAD and index alone. `message` is for
   * its last commit.
   */
  message?: Text;
  paths?: Array<Text> | null;
  /**
   * `plan`, if given, is the token of a dry run of the same request. The commit then makes just the change that was shown, or
   * fails with `conflict`.
   */
  plan?: string;
  /** `preview`, in a dry run, lets `DiffRequest.plan` show that change for a while. */
  preview?: boolean;
  sandbox?: string;
  /**
   * `trial` is the id of an open step whose `trial` holds the result of a commit. That commit is made, or fails with `conflict`
   * if the source has moved since.
   */
  trial?: string;
}

/** Conflict is a path that both sides changed. */
export interface Conflict {
  path: Text;
  reason: string;
}

/** CreateRequest makes a sandbox. `source` and `dir` are absolute, or relative to `cwd`. */
export interface CreateRequest {
  allow_other?: boolean;
  /** `config` is the absolute path of the user's settings, which may be missing. */
  config?: Text;
  cwd?: Text;
  dir?: Text;
  /**
   * `environ` is the caller's environment, by which the container engine and the devcontainer program are found. It is never
   * recorded. Without it the owner's is used.
   */
  environ?: Array<string> | null;
  exclude?: Array<Text> | null;
  force?: boolean;
  /** `home` is the user's home directory. */
  home?: Text;
  /** `in` is host, devcontainer, image:REF or container:NAME. */
  in?: string;
  max_size?: number;
  name?: string;
  /** `network` is that of the containers made from an image. */
  network?: string;
  /** `priority`, for a sandbox, is override or fallback. */
  priority?: string;
  resource_id?: string;
  source: Text;
  strategy?: string;
  /** `trust_devcontainer` starts a devcontainer whose files the sandbox has changed. */
  trust_devcontainer?: boolean;
  type?: string;
}

/** Diff lists changes. For a patch it holds only the folds. */
export interface Diff {
  changes: Array<Change> | null;
  folds?: Array<Fold>;
}

/**
 * DiffRequest compares `from` (by default the base) with `to` (by default the present state), or lists the changes of the
 * checkpoint `of`.
 */
export interface DiffRequest {
  /** `against`, in their place, compares that sandbox's present state with this one's. */
  against?: string;
  /** `context` is how many unchanged lines are shown around a change; by default 3. */
  context?: number | null;
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  /** `fold` folds git's directories and ignored paths. */
  fold?: boolean;
  /** `for_people` leaves binary payloads out of a patch, and out of hunks. */
  for_people?: boolean;
  from?: string;
  /** `globs` keeps only the paths that match, as patterns in a .gitignore at the root do. */
  globs?: Array<Text> | null;
  /** `hunks` gives each change its hunks, or in a patch each hunk its id. */
  hunks?: boolean;
  /** `ignore_space` takes lines that differ only in white space for equal. */
  ignore_space?: boolean;
  /** `lines` counts the lines of each change. */
  lines?: boolean;
  /** `sides` describes each path before and after, with each content of at most `max_content` bytes. */
  max_content?: number;
  of?: string;
  paths?: Array<Text> | null;
  /**
   * `plan`, in their place, is the token of a commit's preview. It compares the source with the merged result, or shows what a
   * branch gains.
   */
  plan?: string;
  sandbox?: string;
  /** `sides` describes each path before and after, with each content of at most `max_content` bytes. */
  sides?: boolean;
  to?: string;
  /** `turn`, in their place, chooses the changes of a turn: a number, or "last". */
  turn?: string;
}

/** Empty is a request or a result with nothing in it. */
export type Empty = Record<string, never>;

/** EndStepRequest records an open step. Its result has a summary. */
export interface EndStepRequest {
  exit_code: number;
  id: string;
  /** `incomplete` says that the tool's outcome is unknown. */
  incomplete?: boolean;
  /** `rollback` takes the step's changes back, after recording them. */
  rollback?: boolean;
}

/** Environment is where a command runs, and why. */
export interface Environment {
  /** `state` and `config`, the path of its devcontainer.json, are for a devcontainer. */
  config?: Text;
  environment: string;
  /** `level` is the rule that chose it, from 0 to 6; `reason` says so in words. */
  level: number;
  /** `level` is the rule that chose it, from 0 to 6; `reason` says so in words. */
  reason: string;
  /** `state` and `config`, the path of its devcontainer.json, are for a devcontainer. */
  state?: string;
}

/** EnvironmentRequest asks where a command would run. */
export interface EnvironmentRequest {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  in?: string;
  sandbox?: string;
}

/** Error is a failure in the user's words: the thing, the cause and the way out. */
export interface Error {
  conflicts?: Array<Conflict>;
  kind: Kind;
  /** `message` may have several lines. Names in it are already quoted. */
  message: string;
  /** `step` is a step that was recorded, though its rollback failed. */
  step?: Checkpoint;
}

/** Event says that something has changed. Other calls say what it is now. */
export interface Event {
  /** `checkpoint` is the one that was added or tagged, and otherwise the sandbox's newest. */
  checkpoint: number;
  /** `cursor` is the place just after this event. */
  cursor: string;
  kind: string;
  sandbox: string;
  sandbox_id: string;
  time: string;
}

/** Events is a stretch of the stream. */
export interface Events {
  /** `cursor` is the After of the next request. */
  cursor: string;
  /** Events has the oldest first. It is empty after a wait in which nothing happened. */
  events: Array<Event> | null;
  /**
   * `reset` says that the events since After are not known: it is missing, too old, or from an earlier owner of the store. The
   * client must read all that it shows again.
   */
  reset: boolean;
}

/** EventsRequest asks for the events after a place in the stream. */
export interface EventsRequest {
  /** `after` is the cursor of an earlier result or event. Without it the result is a reset. */
  after?: string;
  /** `sandbox`, a name or an id, keeps only that sandbox's events. It need not exist. */
  sandbox?: string;
  /** `wait_ms` is how long to wait for an event. With zero the call returns at once. */
  wait_ms?: number;
}

/** ExecRequest runs a command in the container that a step was given. */
export interface ExecRequest {
  command: Array<Text> | null;
  container: string;
  /** `dir` is relative to the sandbox's root. */
  dir?: Text;
  env?: Array<Text> | null;
  sandbox: string;
  /** `step`, if there is one, is not recorded until the command has been ended. */
  step?: string;
  terminal?: TerminalSize | null;
  timeout_ms?: number;
}

/** Execution is a caller's say in where commands run. */
export interface Execution {
  /**
   * `environ` is the caller's environment, by which the container engine and the devcontainer program are found. It is never
   * recorded. Without it the owner's is used.
   */
  environ?: Array<string> | null;
  /** `in` is host, devcontainer, image:REF or container:NAME. */
  in?: string;
  /** `network` is that of the containers made from an image. */
  network?: string;
  /** `priority`, for a sandbox, is override or fallback. */
  priority?: string;
  /** `trust_devcontainer` starts a devcontainer whose files the sandbox has changed. */
  trust_devcontainer?: boolean;
}

/** ExportRequest asks for a whole state. `dir` is unused for a tar stream. */
export interface ExportRequest {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  dir?: Text;
  rev: string;
  sandbox?: string;
}

/** FileRequest names one file, in the present state or, for reading, at `rev`. */
export interface FileRequest {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  path: Text;
  /** `qualified` says that `path` may be written REV:PATH. It is taken so if the part before its first colon is a revision. */
  qualified?: boolean;
  rev?: string;
  sandbox?: string;
}

/** Fold stands for many changes that a person rarely wants to read. */
export interface Fold {
  added: number;
  deleted: number;
  /** `events` says what happened in a git directory, unless that cannot be read. */
  events?: Array<GitEvent>;
  git: boolean;
  modified: number;
  /** `path` is a git directory or an ignored one, or "" for other ignored files. */
  path: Text;
  renamed: number;
}

/** ForkRequest makes a sandbox from another's present state, or from `at`. */
export interface ForkRequest {
  at?: string;
  /**
   * `copy` makes the fork a plain directory, of the strategy copy_on_write. It is for a caller in a mount namespace that new
   * mounts do not reach.
   */
  copy?: boolean;
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  dir?: Text;
  name: string;
  sandbox?: string;
}

/** GitEvent is one thing that happened in a git directory. */
export interface GitEvent {
  /** `added` and `dropped` count commits, or stashes. They are zero if there are too many to count. */
  added?: number;
  /** `added` and `dropped` count commits, or stashes. They are zero if there are too many to count. */
  dropped?: number;
  /**
   * `from` and `to` are object ids, or for HEAD a branch's name. `from` is empty for what was made, and `to` for what was
   * deleted.
   */
  from?: Text;
  /** `in` is the git directory of a submodule or a worktree, within the fold's. */
  in?: Text;
  kind: string;
  /** `name` is the branch's or the tag's. */
  name?: Text;
  /** `text` says it in git's words. Names in it are already quoted. */
  text: string;
  /**
   * `from` and `to` are object ids, or for HEAD a branch's name. `from` is empty for what was made, and `to` for what was
   * deleted.
   */
  to?: Text;
}

/** HookEvent is what an agent's hook reports. */
export type HookEvent = "prepare" | "begin" | "end" | "look" | "denied" | "settle" | "quit";

/** HookFailure is a hook that did not do its work. */
export interface HookFailure {
  dir: Text;
  message: string;
  sandbox?: string;
  time: string;
}

/** HookFile is a file as the agent sees it. */
export interface HookFile {
  /** `path` is absolute, with symlinks resolved. */
  path: Text;
  /** `stamp` changes when the file does. It is empty if there is no such file. */
  stamp?: string;
}

/**
 * HookRequest is one event. A session's events take effect in the order of their arrival, even if the caller does not stay for
 * the answer.
 */
export interface HookRequest {
  agent?: string;
  /** `background` says, of an end, that the command goes on. Of a begin it says that the command does so if no end comes. */
  background?: boolean;
  call?: string;
  /** `config` is the absolute path of the user's settings, which may be missing. */
  config?: Text;
  /**
   * `prompted` says that the agent has got a prompt, whose first line is `prompt`. `continues` says that no person wrote it, so
   * that the turn goes on.
   */
  continues?: boolean;
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  /** `deadline` is when the agent goes on without the answer. A step whose begin or end took longer is incomplete. */
  deadline?: string;
  /** `digest` is the same for each hook that reports one event of a tool call. */
  digest?: string;
  event: HookEvent;
  /** `exclusive` marks a call that writes only its `files`, and never runs beside another call of its worker. */
  exclusive?: boolean;
  /** `existing_only` drops the event if no sandbox is there to record it. */
  existing_only?: boolean;
  exit_code?: number;
  /** `exit_unknown` says that the agent does not tell how the call ended. */
  exit_unknown?: boolean;
  /** `expires_ms` is how long a call may stay open before it is given up. */
  expires_ms?: number;
  /** `files` lists the files that the call names. */
  files?: Array<HookFile> | null;
  /** `guessed` says that `call` is made from the tool's input, for want of an id. */
  guessed?: boolean;
  /** `home` is the user's home directory. */
  home?: Text;
  incomplete?: boolean;
  message?: string;
  /** `project` is the directory that the agent was started in. */
  project?: Text;
  /**
   * `prompted` says that the agent has got a prompt, whose first line is `prompt`. `continues` says that no person wrote it, so
   * that the turn goes on.
   */
  prompt?: string;
  /**
   * `prompted` says that the agent has got a prompt, whose first line is `prompt`. `continues` says that no person wrote it, so
   * that the turn goes on.
   */
  prompted?: boolean;
  /** `replied` says that the agent has finished its answer. */
  replied?: boolean;
  /** `returned` lists earlier calls whose results the model has had. */
  returned?: Array<string> | null;
  sandbox?: string;
  session?: string;
  tool?: string;
  /** `worker` names a subagent of the session. */
  worker?: string;
}

/** HookResult is the sandbox that the agent works in, where the event needs one. */
export interface HookResult {
  created: string;
  /** `head` is the number of the newest checkpoint. */
  head: number;
  /** `id` serves in place of `name`, and unlike that is never given to another sandbox. */
  id: string;
  mounted: boolean;
  name: string;
  /** `notice` is what the model is to be told with a prompt. */
  notice?: string;
  path: Text;
  /** `problem` says why the sandbox could not be brought back or saved. */
  problem?: string;
  /** `resource_id` is the caller's name for the source. */
  resource_id: string;
  source: Text;
  strategy: string;
  type: string;
}

/** HookState says whether one agent's hooks work in a project. */
export interface HookState {
  agent: string;
  /**
   * `problem` says why they cannot fire, and `fix` what to do. Only the command line sets these, since they depend on the user's
   * directory and variables.
   */
  fix?: string;
  last_heard?: string;
  /**
   * `problem` says why they cannot fire, and `fix` what to do. Only the command line sets these, since they depend on the user's
   * directory and variables.
   */
  problem?: string;
}

/** Hunk is a part of a change that can be committed or rolled back without the rest. */
export interface Hunk {
  id: string;
  kind: string;
  new_lines: number;
  new_start: number;
  old_lines: number;
  /** These are the numbers of the patch's "@@" line, and 0 without one. */
  old_start: number;
  /** `parts` has a hunk for each run of changed lines, if there are several. */
  parts?: Array<Hunk>;
  /** `patch` is a whole patch of this hunk alone. It is empty if no patch can hold it. */
  patch: Text;
}

/** Kind is a class of error. */
export type Kind =
  | "failed"
  | "invalid"
  | "not_found"
  | "exists"
  | "ambiguous"
  | "conflict"
  | "needs_force"
  | "busy"
  | "unavailable"
  | "unsupported"
  | "lost"
  | "damaged"
  | "no_space"
  | "closed";

/** Lines measures a change. */
export interface Lines {
  added: number;
  binary: boolean;
  deleted: number;
  new_bytes: number;
  old_bytes: number;
}

/** LogRequest lists checkpoints, oldest first. */
export interface LogRequest {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  /** `globs` keeps only those that changed a path that matches; see Listing. */
  globs?: Array<Text> | null;
  /** `limit` keeps only that many of the newest. */
  limit?: number;
  /** `paths` keeps only the checkpoints that changed one of them. */
  paths?: Array<Text> | null;
  sandbox?: string;
  summaries?: boolean;
  /** `until` is the revision with which the list ends; by default the newest. */
  until?: string;
}

/** Marks says how far the review of a sandbox has come. */
export interface Marks {
  /** `reviewed` is the checkpoint at which the last review ended, or null if none has. */
  reviewed: number | null;
  /** `viewed` has a mark for each path. Both mean only what the client makes them mean. */
  viewed: Record<string, string> | null;
}

/** MarksRequest changes a sandbox's marks, and asks for all of them. With only a target it changes nothing. */
export interface MarksRequest {
  /** `clear` drops every viewed mark before `viewed` is applied. */
  clear?: boolean;
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  /** `reviewed` sets the checkpoint at which the last review ended. */
  reviewed?: number | null;
  sandbox?: string;
  /** `viewed` sets the marks of these paths. An empty mark deletes the path's. */
  viewed?: Record<string, string> | null;
}

/** MountRequest brings a sandbox back, at `dir` or where it last was. */
export interface MountRequest {
  allow_other?: boolean;
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  dir?: Text;
  /** `max_size`, if not zero, is a new allowance; a negative one lifts it. */
  max_size?: number;
  sandbox?: string;
}

/** Outcome is the result of a restore, an undo, a commit or an update. */
export interface Outcome {
  /** `turn` is the number of the turn that the step belongs to, and `agent` whose that is. */
  agent?: string;
  /** `background` says that the command may have gone on after the step. */
  background?: boolean;
  /** `branch` is set by a commit to a branch, unless there is no work and no branch. */
  branch?: Branch;
  changes: Array<Change> | null;
  command?: Array<Text> | null;
  /** `conflicts` lists the paths that an update left for the user to resolve. */
  conflicts?: Array<Conflict>;
  /** `cwd` is relative to the root, which is ".". */
  cwd?: Text;
  duration_ms?: number;
  environment?: string;
  exit_code?: number;
  /** `exit_unknown` says that an agent reported the end without a status. `exit_code` is -1. */
  exit_unknown?: boolean;
  folds?: Array<Fold>;
  /** `given_up` says, in a log or a show, that the contents of its files are gone. */
  given_up?: boolean;
  id?: string;
  /** `images` names the images of its containers, for those that have one. */
  images?: Array<string>;
  /** `incomplete` says that nobody reported the step's end. Its `exit_code` is -1. */
  incomplete?: boolean;
  kind?: string;
  message?: string;
  /** `not_covered` lists the mounts of its containers, whose files it does not hold. */
  not_covered?: Array<string>;
  number?: number;
  /** `outside` lists the files outside the project that an agent's call is known to have changed. */
  outside?: Array<Text>;
  /**
   * `overlaps` says that another step ran at the same time, or that a checkpoint took changes meanwhile. Changes went to
   * whichever was recorded first.
   */
  overlaps?: boolean;
  /** `plan` is set by a dry run of a commit of files; see `CommitRequest.plan`. */
  plan?: string;
  /** `previous` is the checkpoint that holds the state just before. */
  previous: number;
  /** `prompt` is the turn's, in a log with summaries. */
  prompt?: string;
  /** `summary` sums up its changes, where a call says that it gives one. */
  summary?: Summary;
  tags?: Array<string> | null;
  time?: string;
  tool?: string;
  /** `turn` is the number of the turn that the step belongs to, and `agent` whose that is. */
  turn?: number;
  /** `undone` is set by an undo that recorded a checkpoint. */
  undone?: Undone;
}

/**
 * Overlap lists the files that another sandbox of the project has changed too. A change that a fork has only inherited does not
 * count.
 */
export interface Overlap {
  paths: Array<Text> | null;
  sandbox: string;
}

/** Owner describes the process that owns a store. */
export interface Owner {
  /** `linked` says that it is a runner, not the daemon. It cannot be stopped. */
  linked: boolean;
  pid: number;
  socket: Text;
  version: string;
  /** `watches` has the real directories that it has read in the last half hour. */
  watches?: Array<Watch>;
}

/** Problem is one piece of damage, with what it touches where that is known. */
export interface Problem {
  checkpoints?: Array<number>;
  path?: Text;
  /** `present` says that it touches the sandbox's files as they are now. */
  present?: boolean;
  sandbox?: string;
  text: string;
}

/** ProjectSandbox is a sandbox as it stands beside the others of its project. */
export interface ProjectSandbox {
  created: string;
  /** `current` says that it is the one that "snapfs use" chose. */
  current: boolean;
  /** `files` counts its uncommitted changes, without git's own and ignored files. */
  files: number;
  /** `head` is the number of the newest checkpoint. */
  head: number;
  /** `id` serves in place of `name`, and unlike that is never given to another sandbox. */
  id: string;
  /** `last_step` is null if it has no step. */
  last_step: Checkpoint | null;
  lines_added: number;
  lines_deleted: number;
  mounted: boolean;
  name: string;
  overlaps: Array<Overlap> | null;
  /** `parent` names the sandbox that it was forked from, which may be gone. */
  parent: string;
  path: Text;
  /** `problem` says why the sandbox could not be brought back or saved. */
  problem?: string;
  /** `resource_id` is the caller's name for the source. */
  resource_id: string;
  source: Text;
  strategy: string;
  type: string;
}

/** PullRequest makes a sandbox from the remote's `name`, or brings one up to date. */
export interface PullRequest {
  /** `as` is the sandbox's name here, if that is not `name`. */
  as?: string;
  /** `config` is the absolute path of the user's settings, which may be missing. */
  config?: Text;
  cwd?: Text;
  dir?: Text;
  /**
   * `environ` is the caller's environment, as NAME=VALUE, by which S3 is reached. The owner's never counts. It is never stored or
   * logged.
   */
  environ?: Array<Text> | null;
  /** `home` is the user's home directory. */
  home?: Text;
  /**
   * `identity`, the content of an age identity file, is the key of an encrypted remote. Without it, `passphrase` is. Neither is
   * ever stored or logged.
   */
  identity?: Text;
  name: string;
  /**
   * `identity`, the content of an age identity file, is the key of an encrypted remote. Without it, `passphrase` is. Neither is
   * ever stored or logged.
   */
  passphrase?: Text;
  /** `source` is the local directory that commit is to merge into. */
  source?: Text;
  /** `strategy` is snapshot, which is the default, or filesystem_copy. */
  strategy?: string;
  /** `url` is s3://BUCKET/PREFIX, or the absolute path of a directory. */
  url: Text;
}

/** PushRequest sends a sandbox with its history. */
export interface PushRequest {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  /** `encrypt` makes a new remote an encrypted one. */
  encrypt?: boolean;
  /**
   * `environ` is the caller's environment, as NAME=VALUE, by which S3 is reached. The owner's never counts. It is never stored or
   * logged.
   */
  environ?: Array<Text> | null;
  /**
   * `identity`, the content of an age identity file, is the key of an encrypted remote. Without it, `passphrase` is. Neither is
   * ever stored or logged.
   */
  identity?: Text;
  /**
   * `identity`, the content of an age identity file, is the key of an encrypted remote. Without it, `passphrase` is. Neither is
   * ever stored or logged.
   */
  passphrase?: Text;
  sandbox?: string;
  /** `url` is s3://BUCKET/PREFIX, or the absolute path of a directory. */
  url: Text;
}

/** Remote names a remote, and says how to reach it. */
export interface Remote {
  /**
   * `environ` is the caller's environment, as NAME=VALUE, by which S3 is reached. The owner's never counts. It is never stored or
   * logged.
   */
  environ?: Array<Text> | null;
  /**
   * `identity`, the content of an age identity file, is the key of an encrypted remote. Without it, `passphrase` is. Neither is
   * ever stored or logged.
   */
  identity?: Text;
  /**
   * `identity`, the content of an age identity file, is the key of an encrypted remote. Without it, `passphrase` is. Neither is
   * ever stored or logged.
   */
  passphrase?: Text;
  /** `url` is s3://BUCKET/PREFIX, or the absolute path of a directory. */
  url: Text;
}

/** RemoteSandbox is one sandbox on a remote. */
export interface RemoteSandbox {
  name: string;
  pushed: string;
}

/** RemoveRequest removes a sandbox. */
export interface RemoveRequest {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  force?: boolean;
  sandbox?: string;
}

/** RestoreRequest puts a state back, whole or at some paths. */
export interface RestoreRequest {
  /** `changes` asks for the list of them. */
  changes?: boolean;
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  force?: boolean;
  /** `hunks`, with the `rev` "base", drops the hunks with these ids, besides `paths`. */
  hunks?: Array<string> | null;
  paths?: Array<Text> | null;
  rev: string;
  sandbox?: string;
  /** `summary` asks for a summary of what the restore changed. */
  summary?: boolean;
}

/** Rows is the result of a statement. */
export interface Rows {
  columns: Array<string> | null;
  /** Rows holds nulls, booleans, numbers and strings. */
  rows: Array<Array<unknown>> | null;
  rows_affected: number;
  /** `step` is the number of the checkpoint that the statement left. */
  step?: number;
}

/** SQLRequest runs one statement in a database sandbox, as a step. */
export interface SQLRequest {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  message?: string;
  sandbox?: string;
  statement: string;
}

/** Sandbox describes one sandbox. */
export interface Sandbox {
  created: string;
  /** `head` is the number of the newest checkpoint. */
  head: number;
  /** `id` serves in place of `name`, and unlike that is never given to another sandbox. */
  id: string;
  mounted: boolean;
  name: string;
  path: Text;
  /** `problem` says why the sandbox could not be brought back or saved. */
  problem?: string;
  /** `resource_id` is the caller's name for the source. */
  resource_id: string;
  source: Text;
  strategy: string;
  type: string;
}

/** ShowRequest asks for one checkpoint, by default the newest, and its changes. */
export interface ShowRequest {
  /** `context` is how many unchanged lines are shown around a change; by default 3. */
  context?: number | null;
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  /** `fold` folds git's directories and ignored paths. */
  fold?: boolean;
  /** `globs` keeps only the paths that match, as patterns in a .gitignore at the root do. */
  globs?: Array<Text> | null;
  /** `hunks` gives each change its hunks, or in a patch each hunk its id. */
  hunks?: boolean;
  /** `ignore_space` takes lines that differ only in white space for equal. */
  ignore_space?: boolean;
  /** `lines` counts the lines of each change. */
  lines?: boolean;
  /** `sides` describes each path before and after, with each content of at most `max_content` bytes. */
  max_content?: number;
  paths?: Array<Text> | null;
  rev?: string;
  sandbox?: string;
  /** `sides` describes each path before and after, with each content of at most `max_content` bytes. */
  sides?: boolean;
}

/** Shown is a checkpoint with its changes; for a commit, those to the source. */
export interface Shown {
  /** `turn` is the number of the turn that the step belongs to, and `agent` whose that is. */
  agent?: string;
  /** `background` says that the command may have gone on after the step. */
  background?: boolean;
  changes: Array<Change> | null;
  command?: Array<Text> | null;
  /** `cwd` is relative to the root, which is ".". */
  cwd?: Text;
  duration_ms?: number;
  environment?: string;
  exit_code?: number;
  /** `exit_unknown` says that an agent reported the end without a status. `exit_code` is -1. */
  exit_unknown?: boolean;
  folds?: Array<Fold>;
  /** `given_up` says, in a log or a show, that the contents of its files are gone. */
  given_up?: boolean;
  id: string;
  /** `images` names the images of its containers, for those that have one. */
  images?: Array<string>;
  /** `incomplete` says that nobody reported the step's end. Its `exit_code` is -1. */
  incomplete?: boolean;
  kind: string;
  message: string;
  /** `not_covered` lists the mounts of its containers, whose files it does not hold. */
  not_covered?: Array<string>;
  number: number;
  /** `outside` lists the files outside the project that an agent's call is known to have changed. */
  outside?: Array<Text>;
  /**
   * `overlaps` says that another step ran at the same time, or that a checkpoint took changes meanwhile. Changes went to
   * whichever was recorded first.
   */
  overlaps?: boolean;
  /** `prompt` is the turn's, in a log with summaries. */
  prompt?: string;
  /** `summary` sums up its changes, where a call says that it gives one. */
  summary?: Summary;
  tags: Array<string> | null;
  time: string;
  tool?: string;
  /** `turn` is the number of the turn that the step belongs to, and `agent` whose that is. */
  turn?: number;
}

/** Side is a path in one state. It is zero where the path is absent. */
export interface Side {
  /** `content` is a file's bytes or a symlink's target, if that was asked for. */
  content?: string;
  /** `mode` is the permissions, in octal. */
  mode?: string;
  size?: number;
  /** `type` is file, directory, symlink or special. */
  type?: string;
}

/** Sides is a changed path before and after. */
export interface Sides {
  /** `id` is the same for two changes only if they do the same to the same paths. */
  id: string;
  new: Side;
  old: Side;
}

/** Status is a sandbox's present state. */
export interface Status {
  /** `conflicts` lists the paths that an update left unresolved. */
  conflicts: Array<Text> | null;
  created: string;
  /** `head` is the number of the newest checkpoint. */
  head: number;
  /** `hook_failures` lists those of the last day, oldest first. */
  hook_failures?: Array<HookFailure>;
  /** `hooks` has an entry for each agent whose hooks are known of in the project. */
  hooks?: Array<HookState>;
  /** `id` serves in place of `name`, and unlike that is never given to another sandbox. */
  id: string;
  /** `max_size`, unless zero, is how many bytes the sandbox may add to the store. */
  max_size?: number;
  mounted: boolean;
  name: string;
  /** `overlaps` lists the project's other sandboxes that have changed the same files. */
  overlaps?: Array<Overlap>;
  path: Text;
  /** `problem` says why the sandbox could not be brought back or saved. */
  problem?: string;
  /** `resource_id` is the caller's name for the source. */
  resource_id: string;
  running_steps: number;
  source: Text;
  /** `source_moved` says that the source has changes that update would bring in. */
  source_moved: boolean;
  store_bytes: number;
  /** `store_outdated` says that "gc --upgrade" would move the store to a newer format. */
  store_outdated?: boolean;
  strategy: string;
  type: string;
  /** `uncommitted` sums up the changes since the base. */
  uncommitted: Summary;
  /** `unsaved` says that there are changes since the newest checkpoint. */
  unsaved: boolean;
  /** `watches` says how changes are found in the source, and in the sandbox if that is a real directory. */
  watches?: Array<Watch>;
}

/** Step is an open step, and where its tool is to run. */
export interface Step {
  /** `container`, unless the tool runs on the host, is for ExecRequest. */
  container?: string;
  /** `dir` is the working directory, relative to the root. */
  dir: Text;
  id: string;
  sandbox: Sandbox;
}

/** Strategy describes one way to isolate a resource. */
export interface Strategy {
  available: boolean;
  built_in: boolean;
  /** `commands` lists those that work under it and not under every strategy. */
  commands: Array<string> | null;
  description: string;
  name: string;
  /** `problem` says what the machine lacks, if it is not available. */
  problem?: string;
}

/** Summary tells of changes in a line or a few. */
export interface Summary {
  added: number;
  deleted: number;
  folds?: Array<Fold>;
  modified: number;
  renamed: number;
  /** `sample` holds the first few of those changes, deletions foremost. */
  sample?: Array<Change>;
}

/** TagRequest tags a checkpoint that exists. */
export interface TagRequest {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  name: string;
  /** `rev` is by default the newest checkpoint. */
  rev?: string;
  sandbox?: string;
}

/** TakeRequest merges the uncommitted changes of the sandbox `from` into the target, as one step. */
export interface TakeRequest {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  /** `force` lets `from` win conflicts. */
  force?: boolean;
  from: string;
  paths?: Array<Text> | null;
  sandbox?: string;
}

/**
 * Target chooses a sandbox: by name or id, or else the one that holds `cwd`, or else the only one whose source does. Paths in a
 * request are relative to `cwd` when that is inside the sandbox or its source, and otherwise to the root.
 */
export interface Target {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  sandbox?: string;
}

/** TerminalSize is the size of a terminal. */
export interface TerminalSize {
  columns: number;
  rows: number;
}

/** Text may hold any bytes. It is a string if they are UTF-8. */
export type Text = string | Base64;

/** Transfer is a sandbox after a push or a pull, with what travelled. */
export interface Transfer {
  bytes: number;
  created: string;
  /** `head` is the number of the newest checkpoint. */
  head: number;
  /** `id` serves in place of `name`, and unlike that is never given to another sandbox. */
  id: string;
  mounted: boolean;
  name: string;
  objects: number;
  path: Text;
  /** `problem` says why the sandbox could not be brought back or saved. */
  problem?: string;
  /** `resource_id` is the caller's name for the source. */
  resource_id: string;
  source: Text;
  strategy: string;
  type: string;
  /** `up_to_date` says that the receiving side had every checkpoint already. */
  up_to_date: boolean;
}

/**
 * Trial asks for a step to run in a throw-away fork. The step records nothing, and the fork goes when the step ends, or its
 * client or the store's owner does.
 */
export interface Trial {
  /** `at` is the revision that the fork holds. "" is the present. */
  at?: string;
  /**
   * `commit`, in place of `at`, has the fork hold the source as that commit would leave it. While the step is open,
   * `CommitRequest.trial` lands just that. Its own Cwd counts for its paths, and its Sandbox for nothing.
   */
  commit?: CommitRequest | null;
  /** `copy` is as in ForkRequest. */
  copy?: boolean;
}

/** Turn is a prompt and the steps that answer it. A prompt that led to no tool call is not a turn. */
export interface Turn {
  agent: string;
  /**
   * `first` and `last` are the checkpoints of its first and last step. Checkpoints that are not the turn's may lie between them.
   */
  first: number;
  /**
   * `first` and `last` are the checkpoints of its first and last step. Checkpoints that are not the turn's may lie between them.
   */
  last: number;
  /** `number` counts from 1. */
  number: number;
  /** `prompt` is the first line, cut short. It is empty if prompts are not recorded, and for a turn that was pulled. */
  prompt: string;
  steps: number;
  /** `summary` sums up its changes, if that was asked for. */
  summary?: Summary;
  /** `time` is when its first step was recorded. */
  time: string;
}

/** UndoRequest reverses one checkpoint; by default the last step that changed something and has not been undone. */
export interface UndoRequest {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  rev?: string;
  sandbox?: string;
  /** `spare_source` refuses a checkpoint that changed the source, as a commit does. */
  spare_source?: boolean;
  /** `turn`, in place of `rev`, reverses a whole turn: a number, or "last". */
  turn?: string;
}

/** Undone says what an undo took back, and where. */
export interface Undone {
  /** `committed` says that the source keeps what was undone until the next commit. */
  committed: boolean;
  /** `in_source` says that the real files were changed. */
  in_source: boolean;
  /** `number` is the checkpoint that was reversed, or the last of a turn's. */
  number: number;
  turn?: number;
}

/** UnmountRequest unmounts a sandbox. */
export interface UnmountRequest {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  /** `force` unmounts it even under a command that records no step. */
  force?: boolean;
  sandbox?: string;
}

/** UseRequest sets, clears or only asks for the current sandbox of a project. */
export interface UseRequest {
  clear?: boolean;
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  name?: string;
  sandbox?: string;
}

/** Watch says how the changes in a real directory are found. */
export interface Watch {
  dir: Text;
  /** `problem` says why some are not watched, and `fix` what would help, if anything. */
  fix?: string;
  /** `last_walk` is when a command last had to walk all of it, and `walk_reason` why. */
  last_walk: string;
  /** `overflowed` says that the reason was the kernel's dropping of events. */
  overflowed?: boolean;
  /** `problem` says why some are not watched, and `fix` what would help, if anything. */
  problem?: string;
  /**
   * `watched` counts the directories in it whose changes the kernel reports. The `unwatched` ones are walked by every command.
   */
  unwatched: number;
  /** `last_walk` is when a command last had to walk all of it, and `walk_reason` why. */
  walk_reason: string;
  /**
   * `watched` counts the directories in it whose changes the kernel reports. The `unwatched` ones are walked by every command.
   */
  watched: number;
}

/** WithdrawRequest closes comments, so that they do not reach the agent. */
export interface WithdrawRequest {
  /** `cwd` is absolute, with symlinks resolved. */
  cwd?: Text;
  ids: Array<number> | null;
  sandbox?: string;
}

/** The calls that take and give JSON. */
export interface Calls {
  /** BeginStepRequest opens a step, after saving stray edits. The sandbox is mounted if it was not. */
  "begin-step": { request: BeginStepRequest; result: Step };
  /**
   * BisectRequest asks where to run a command next, in the search for the first checkpoint at which it fails. The owner remembers
   * nothing between two requests.
   */
  bisect: { request: BisectRequest; result: Bisection };
  /** BlameRequest asks which checkpoint last changed each line of a file. */
  blame: { request: FileRequest; result: Blame };
  /** CheckpointRequest saves the present state. */
  checkpoint: { request: CheckpointRequest; result: Checkpoint };
  /** `comment` leaves a comment, and `comments` lists the open ones, oldest first. */
  comment: { request: CommentRequest; result: Comment };
  /** `comment` leaves a comment, and `comments` lists the open ones, oldest first. */
  comments: { request: Target; result: Array<Comment> };
  /** CommitRequest merges the sandbox's changes into its source. */
  commit: { request: CommitRequest; result: Outcome };
  /** CreateRequest makes a sandbox. `source` and `dir` are absolute, or relative to `cwd`. */
  create: { request: CreateRequest; result: Sandbox };
  /** `daemon-status` describes the store's owner, and `daemon-stop` also ends it. */
  "daemon-status": { request: Empty; result: Owner };
  /** `daemon-status` describes the store's owner, and `daemon-stop` also ends it. */
  "daemon-stop": { request: Empty; result: Owner };
  /**
   * DiffRequest compares `from` (by default the base) with `to` (by default the present state), or lists the changes of the
   * checkpoint `of`.
   */
  diff: { request: DiffRequest; result: Diff };
  /** EndStepRequest records an open step. Its result has a summary. */
  "end-step": { request: EndStepRequest; result: Checkpoint };
  /** EnvironmentRequest asks where a command would run. */
  env: { request: EnvironmentRequest; result: Environment };
  /** `events` reads the next events of the store's stream, and waits for one if there is none. */
  events: { request: EventsRequest; result: Events };
  /** ExportRequest asks for a whole state. `dir` is unused for a tar stream. */
  export: { request: ExportRequest; result: Empty };
  /** ForkRequest makes a sandbox from another's present state, or from `at`. */
  fork: { request: ForkRequest; result: Sandbox };
  /** CheckRequest checks the store. */
  fsck: { request: CheckRequest; result: Checked };
  /** CollectRequest frees what nothing needs. */
  gc: { request: CollectRequest; result: Collected };
  /** `hook` reports an event of a coding agent. */
  hook: { request: HookRequest; result: HookResult };
  /** `list` lists the store's sandboxes, mounted or not. */
  list: { request: Empty; result: Array<Sandbox> };
  /** `list-remote` lists the sandboxes on a remote, by name. */
  "list-remote": { request: Remote; result: Array<RemoteSandbox> };
  /** `locate` describes the sandbox that the request chooses, and `status` its present state too. */
  locate: { request: Target; result: Sandbox };
  /** LogRequest lists checkpoints, oldest first. */
  log: { request: LogRequest; result: Array<Checkpoint> };
  /** MarksRequest changes a sandbox's marks, and asks for all of them. With only a target it changes nothing. */
  marks: { request: MarksRequest; result: Marks };
  /** MountRequest brings a sandbox back, at `dir` or where it last was. */
  mount: { request: MountRequest; result: Sandbox };
  /**
   * `project` lists by name the sandboxes of the project of the one that is named, or else of the project that holds Cwd. Several
   * candidates are no error here.
   */
  project: { request: Target; result: Array<ProjectSandbox> };
  /** PullRequest makes a sandbox from the remote's `name`, or brings one up to date. */
  pull: { request: PullRequest; result: Transfer };
  /** PushRequest sends a sandbox with its history. */
  push: { request: PushRequest; result: Transfer };
  /** RemoveRequest removes a sandbox. */
  remove: { request: RemoveRequest; result: Sandbox };
  /** RestoreRequest puts a state back, whole or at some paths. */
  restore: { request: RestoreRequest; result: Outcome };
  /** ShowRequest asks for one checkpoint, by default the newest, and its changes. */
  show: { request: ShowRequest; result: Shown };
  /** `sql` runs a statement in a database sandbox. */
  sql: { request: SQLRequest; result: Rows };
  /** `locate` describes the sandbox that the request chooses, and `status` its present state too. */
  status: { request: Target; result: Status };
  /** `strategies` lists the strategies. */
  strategies: { request: Caller; result: Array<Strategy> };
  /** TagRequest tags a checkpoint that exists. */
  tag: { request: TagRequest; result: Checkpoint };
  /** `take` merges another sandbox's changes into one. */
  take: { request: TakeRequest; result: Outcome };
  /**
   * `turns` lists a sandbox's turns, oldest first. The request's paths and limit choose turns as they choose checkpoints for
   * `log`.
   */
  turns: { request: LogRequest; result: Array<Turn> };
  /** UndoRequest reverses one checkpoint; by default the last step that changed something and has not been undone. */
  undo: { request: UndoRequest; result: Outcome };
  /** UnmountRequest unmounts a sandbox. */
  unmount: { request: UnmountRequest; result: Sandbox };
  /** `update` merges the source's newer changes into a sandbox. */
  update: { request: Target; result: Outcome };
  /** `use` returns the project's current sandbox, or null if it has none. */
  use: { request: UseRequest; result: Sandbox | null };
  /** `withdraw` closes all of the comments that it names, or none, and returns them. */
  withdraw: { request: WithdrawRequest; result: Array<Comment> };
}

/** The requests of the calls that give raw content. */
export interface Downloads {
  /** `patch` gives what `diff` lists as a patch that git applies. */
  patch: DiffRequest;
  /** `read` gives a file's content, or the rows of a query as JSON. */
  read: FileRequest;
  /** `tar` gives a whole state as a tar archive. */
  tar: ExportRequest;
}
