// The shapes of what the page's server sends and takes.

/** A string of any bytes. The page only hands it back. */
type RawText = string | { base64: string };

type RouteKind = "uncommitted" | "since" | "step" | "turn" | "against" | "landing" | "conflicts";

/** What the page shows. `arg` is a checkpoint, a turn, another sandbox or a branch. */
interface Route {
  sandbox: string;
  kind: RouteKind;
  arg: string;
}

/** The two states that a diff compares, as the API's diff call names them. */
interface Scope {
  sandbox: string;
  from?: string;
  of?: string;
  turn?: string;
  against?: string;
  plan?: string;
}

/** What a person saw when they decided. The server refuses if that has changed. */
interface Seen {
  scope: Scope;
  paths?: RawText[];
  ids: string;
}

interface Counts {
  added: number;
  modified: number;
  deleted: number;
  renamed: number;
}

interface Fold extends Counts {
  path: RawText;
  git: boolean;
  events?: { text: string }[];
}

interface Summary extends Counts {
  folds?: Fold[];
}

interface Change {
  id: string;
  status: string;
  name: string;
  old_name?: string;
  /** The path, and for a renamed file the old one after it. */
  paths: RawText[];
  container?: boolean;
  ignored?: boolean;
  /** Why it has no content to read. */
  notice?: string;
  /** What else changed than content, in words. */
  detail?: string;
  /** Why the file can run code later. */
  risk?: string;
  added?: number;
  deleted?: number;
}

interface Listing {
  changes: Change[];
  folds: Fold[];
  /** Names this list for `Seen`. */
  ids: string;
  /** How many files of the opened folds are left out. */
  omitted: number;
}

/** Lines `old` up to `old_end` became `new` up to `new_end`, counting from 0. */
interface Edit {
  id: string;
  old: number;
  old_end: number;
  new: number;
  new_end: number;
}

interface Hunk {
  id: string;
  edits: Edit[];
}

interface Side {
  lines: string[];
  no_newline?: boolean;
  /** A data address. */
  picture?: string;
  size: string;
}

interface Content {
  change: Change;
  old: Side;
  new: Side;
  hunks: Hunk[];
  /** Why there are no lines to show. */
  notice?: string;
}

/** For each line, pairs of a length and a kind of token. */
type Colours = number[][];

interface Checkpoint {
  number: number;
  kind: string;
  time: string;
  title: string;
  message: string;
  tags: string[] | null;
  /** A step's command, as one would type it. */
  typed?: string;
  /** The tool that an agent called. */
  called?: string;
  /** How a step ended, in words. */
  outcome?: string;
  failed?: boolean;
  given_up?: boolean;
  duration_ms?: number;
  environment?: string;
  overlaps?: boolean;
  outside?: RawText[];
  turn?: number;
  summary?: Summary;
}

interface Turn {
  number: number;
  agent: string;
  prompt: string;
  first: number;
  last: number;
  steps: number;
  time: string;
}

interface Sandbox {
  id: string;
  name: string;
  strategy: string;
  head: number;
  problem?: string;
  parent?: string;
  files: number;
}

interface Status {
  conflicts: RawText[];
  running_steps: number;
  source_moved: boolean;
}

interface Remark {
  id: number;
  path: RawText;
  line: number;
  text: string;
  /** That line as it was then. */
  quote?: string[];
}

interface Marks {
  viewed: Record<string, string>;
  /** The checkpoint at which the last review ended. Null and 0 stand for none. */
  reviewed: number | null;
}

interface Conflict {
  path: RawText;
  reason: string;
}

/** The result of a decision. Without `number`, there is no checkpoint to take back. */
interface Done {
  number?: number;
  conflicts?: Conflict[];
  /** The git command that takes a commit to a branch back. */
  take_back?: string;
}

/** A stretch of a file in conflict: agreed text, or the two sides of a conflict. */
interface Piece {
  conflict: boolean;
  text: string;
  source: string;
}

interface ConflictedFile {
  id: string;
  pieces: Piece[];
}
