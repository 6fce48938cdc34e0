# Code generated from internal/rpc/api by "make api". DO NOT EDIT.
"""The requests and results of the HTTP API, as typed dictionaries."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, TypedDict, Union, cast


class Base64(TypedDict):
    """Base64 is text that is not UTF-8."""

    base64: str


class BeginStepRequest(TypedDict, total=False):
    """
    BeginStepRequest opens a step, after saving stray edits. The sandbox is mounted if
    it was not.
    """

    command: list[Text] | None
    # `config` is the absolute path of the user's settings, which may be missing.
    config: Text
    # `create` makes a sandbox of the project at `cwd` if it has none.
    create: bool
    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    # `execution` asks for the command to be routed. Without it the caller runs it on
    # the host.
    execution: Execution | None
    # `hold` keeps the response open until the step ends. If the connection closes
    # first, the step is recorded as incomplete.
    hold: bool
    # `home` is the user's home directory.
    home: Text
    message: str
    # `no_step` only prepares the sandbox: nothing is recorded, and no end is due.
    no_step: bool
    sandbox: str
    tool: str
    # `trial` runs the tool in a throw-away fork of the sandbox. It needs `hold`.
    trial: Trial | None


class BisectRequest(TypedDict, total=False):
    """
    BisectRequest asks where to run a command next, in the search for the first
    checkpoint at which it fails. The owner remembers nothing between two requests.
    """

    # `good` is a revision at which the command passes, by default 0. `bad` is one at
    # which it fails, by default the present.
    bad: str
    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    # `good` is a revision at which the command passes, by default 0. `bad` is one at
    # which it fails, by default the present.
    good: str
    # `runs` lists all the runs so far.
    runs: list[BisectRun] | None
    sandbox: str


class BisectRun(TypedDict):
    """BisectRun is how the command ended at the revision that a Bisection named."""

    at: str
    exit_code: int


class _Bisection(TypedDict):
    # `left` counts the states that may still be the first to fail.
    left: int
    # `next`, unless `first` is set, is the revision to run the command at. "" is the
    # present.
    next: str


class Bisection(_Bisection, total=False):
    """Bisection is the answer of a search, or else its next run."""

    # `first` is the first checkpoint at which the command fails, with a summary.
    first: Checkpoint


class Blame(TypedDict):
    """Blame is a file's lines, and the checkpoints that they name, oldest first."""

    checkpoints: list[Checkpoint] | None
    lines: list[BlamedLine] | None


class _BlamedLine(TypedDict):
    # `checkpoint` last changed the line. It is 0 for a line from the start, and null
    # for an edit that no checkpoint holds yet.
    checkpoint: int | None
    # `line` counts from 1, and `text` lacks the newline.
    line: int
    # `line` counts from 1, and `text` lacks the newline.
    text: Text


class BlamedLine(_BlamedLine, total=False):
    """BlamedLine is one line of a file."""

    # `old_path` is the file's name at that checkpoint, if it was another.
    old_path: Text
    # `or_earlier` says that gc gave up the versions before that checkpoint.
    or_earlier: bool


class _Branch(TypedDict):
    # `added` counts the commits that it gained. With none, it held the work already.
    added: int
    name: Text


class Branch(_Branch, total=False):
    """Branch is a git branch on which a commit has landed the work, or would."""

    # `commit` is its tip. It is empty in a dry run.
    commit: str
    # `previous` is its tip before. It is empty for a new branch.
    previous: str


class Caller(TypedDict, total=False):
    """Caller holds what the store's owner cannot know of the user who calls it."""

    # `config` is the absolute path of the user's settings, which may be missing.
    config: Text
    # `home` is the user's home directory.
    home: Text


class _Change(TypedDict):
    ignored: bool
    location: str
    old_path: str
    path: str
    # `status` is added, modified, deleted, renamed or type_changed, or for a statement
    # executed or reverted.
    status: str


class Change(_Change, total=False):
    """Change is one changed path."""

    # `directory` says that the path is, or was, a directory.
    directory: bool
    # `folded` says, in an outcome, that a fold counts the change.
    folded: bool
    # `hunks` is too. A change in a git directory or in a container has them only for
    # people, and without ids.
    hunks: list[Hunk]
    # `lines` is there if it was asked for.
    lines: Lines
    # `path_base64` and `old_path_base64` hold the bytes of a path that is not UTF-8.
    old_path_base64: str
    # `path_base64` and `old_path_base64` hold the bytes of a path that is not UTF-8.
    path_base64: str
    # `statement` and `rows`, the number that it affected, are there for a database.
    rows: int
    # `sides` is there if it was asked for.
    sides: Sides
    # `statement` and `rows`, the number that it affected, are there for a database.
    statement: str


class CheckRequest(TypedDict, total=False):
    """CheckRequest checks the store."""

    read_data: bool
    repair: bool


class _Checked(TypedDict):
    checkpoints: int
    problems: list[Problem] | None
    sandboxes: int


class Checked(_Checked, total=False):
    """Checked is what a check found. The store is sound if it has no problems."""

    # `repairs` says what a repair did, a sentence each.
    repairs: list[str]


class _Checkpoint(TypedDict):
    id: str
    kind: str
    message: str
    number: int
    tags: list[str] | None
    time: str


class Checkpoint(_Checkpoint, total=False):
    """Checkpoint is one entry of a sandbox's history."""

    # `turn` is the number of the turn that the step belongs to, and `agent` whose that
    # is.
    agent: str
    # `background` says that the command may have gone on after the step.
    background: bool
    command: list[Text] | None
    # `cwd` is relative to the root, which is ".".
    cwd: Text
    duration_ms: int
    environment: str
    exit_code: int
    # `exit_unknown` says that an agent reported the end without a status. `exit_code`
    # is -1.
    exit_unknown: bool
    # `given_up` says, in a log or a show, that the contents of its files are gone.
    given_up: bool
    # `images` names the images of its containers, for those that have one.
    images: list[str]
    # `incomplete` says that nobody reported the step's end. Its `exit_code` is -1.
    incomplete: bool
    # `not_covered` lists the mounts of its containers, whose files it does not hold.
    not_covered: list[str]
    # `outside` lists the files outside the project that an agent's call is known to
    # have changed.
    outside: list[Text]
    # `overlaps` says that another step ran at the same time, or that a checkpoint took
    # changes meanwhile. Changes went to whichever was recorded first.
    overlaps: bool
    # `prompt` is the turn's, in a log with summaries.
    prompt: str
    # `summary` sums up its changes, where a call says that it gives one.
    summary: Summary
    tool: str
    # `turn` is the number of the turn that the step belongs to, and `agent` whose that
    # is.
    turn: int


class CheckpointRequest(TypedDict, total=False):
    """CheckpointRequest saves the present state."""

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    message: str
    sandbox: str
    tags: list[str] | None


class CollectRequest(TypedDict, total=False):
    """CollectRequest frees what nothing needs."""

    # `older_than_ms`, if set, also gives up the file contents of untagged checkpoints
    # older than that.
    older_than_ms: int | None
    # `upgrade` first moves the store to the newest format, which older releases refuse.
    upgrade: bool


class _Collected(TypedDict):
    # `format` is the number of the store's format, and `upgraded` says that this call
    # moved it there.
    format: int
    freed_bytes: int
    # `pruned` counts the checkpoints that gave up their contents.
    pruned: int
    store_bytes: int


class Collected(_Collected, total=False):
    """Collected is what a collection freed."""

    # `format` is the number of the store's format, and `upgraded` says that this call
    # moved it there.
    upgraded: bool


class _Comment(TypedDict):
    # `id` counts from 1 in each sandbox, and is never given out again.
    id: int
    # `line` is 0 for a whole file. Lines are numbered as when the comment was left.
    line: int
    # `path` is relative to the root.
    path: Text
    text: str
    time: str


class Comment(_Comment, total=False):
    """
    Comment is a remark that is open until it has reached the agent or is withdrawn.
    """

    end_line: int
    # `quote` holds those lines as they were then, cut short if they are long or many.
    quote: list[str]
    rev: str


class _CommentRequest(TypedDict):
    path: Text
    text: str


class CommentRequest(_CommentRequest, total=False):
    """CommentRequest leaves a remark for the agent."""

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    # `end_line` is the last line of a range.
    end_line: int
    # `line` counts from 1. Without it the comment is about the whole file.
    line: int
    # `qualified` says that `path` may be written PATH:LINE or PATH:LINE-END. It is
    # taken so unless a file has that very name.
    qualified: bool
    # `rev` is the state whose lines are meant, such as "base" for deleted ones. The
    # default is the present, or the base for a file that has been deleted.
    rev: str
    sandbox: str


class CommitRequest(TypedDict, total=False):
    """CommitRequest merges the sandbox's changes into its source."""

    # `branch`, if given, lands the work as that git branch, and leaves the source's
    # files, HEAD and index alone. `message` is for its last commit.
    branch: Text | None
    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    dry_run: bool
    # `environ` is the caller's environment, as NAME=VALUE, in which git finds the
    # author of a branch's commit. The owner's never counts.
    environ: list[Text] | None
    force: bool
    # `hunks` lands the hunks with these ids, besides `paths`.
    hunks: list[str] | None
    # `branch`, if given, lands the work as that git branch, and leaves the source's
    # files, HEAD and index alone. `message` is for its last commit.
    message: Text
    paths: list[Text] | None
    # `plan`, if given, is the token of a dry run of the same request. The commit then
    # makes just the change that was shown, or fails with `conflict`.
    plan: str
    # `preview`, in a dry run, lets `DiffRequest.plan` show that change for a while.
    preview: bool
    sandbox: str
    # `trial` is the id of an open step whose `trial` holds the result of a commit. That
    # commit is made, or fails with `conflict` if the source has moved since.
    trial: str


class Conflict(TypedDict):
    """Conflict is a path that both sides changed."""

    path: Text
    reason: str


_CreateRequest_in = TypedDict(
    "_CreateRequest_in",
    {"in": "str"},
    total=False,
)


class _CreateRequest(TypedDict):
    source: Text


class CreateRequest(_CreateRequest_in, _CreateRequest, total=False):
    """
    CreateRequest makes a sandbox. `source` and `dir` are absolute, or relative to
    `cwd`.
    """

    allow_other: bool
    # `config` is the absolute path of the user's settings, which may be missing.
    config: Text
    cwd: Text
    dir: Text
    # `environ` is the caller's environment, by which the container engine and the
    # devcontainer program are found. It is never recorded. Without it the owner's is
    # used.
    environ: list[str] | None
    exclude: list[Text] | None
    force: bool
    # `home` is the user's home directory.
    home: Text
    max_size: int
    name: str
    # `network` is that of the containers made from an image.
    network: str
    # `priority`, for a sandbox, is override or fallback.
    priority: str
    resource_id: str
    strategy: str
    # `trust_devcontainer` starts a devcontainer whose files the sandbox has changed.
    trust_devcontainer: bool
    type: str


class _Diff(TypedDict):
    changes: list[Change] | None


class Diff(_Diff, total=False):
    """Diff lists changes. For a patch it holds only the folds."""

    folds: list[Fold]


_DiffRequest_from = TypedDict(
    "_DiffRequest_from",
    {"from": "str"},
    total=False,
)


class DiffRequest(_DiffRequest_from, total=False):
    """
    DiffRequest compares `from` (by default the base) with `to` (by default the present
    state), or lists the changes of the checkpoint `of`.
    """

    # `against`, in their place, compares that sandbox's present state with this one's.
    against: str
    # `context` is how many unchanged lines are shown around a change; by default 3.
    context: int | None
    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    # `fold` folds git's directories and ignored paths.
    fold: bool
    # `for_people` leaves binary payloads out of a patch, and out of hunks.
    for_people: bool
    # `globs` keeps only the paths that match, as patterns in a .gitignore at the root
    # do.
    globs: list[Text] | None
    # `hunks` gives each change its hunks, or in a patch each hunk its id.
    hunks: bool
    # `ignore_space` takes lines that differ only in white space for equal.
    ignore_space: bool
    # `lines` counts the lines of each change.
    lines: bool
    # `sides` describes each path before and after, with each content of at most
    # `max_content` bytes.
    max_content: int
    of: str
    paths: list[Text] | None
    # `plan`, in their place, is the token of a commit's preview. It compares the source
    # with the merged result, or shows what a branch gains.
    plan: str
    sandbox: str
    # `sides` describes each path before and after, with each content of at most
    # `max_content` bytes.
    sides: bool
    to: str
    # `turn`, in their place, chooses the changes of a turn: a number, or "last".
    turn: str


class Empty(TypedDict):
    """Empty is a request or a result with nothing in it."""


class _EndStepRequest(TypedDict):
    exit_code: int
    id: str


class EndStepRequest(_EndStepRequest, total=False):
    """EndStepRequest records an open step. Its result has a summary."""

    # `incomplete` says that the tool's outcome is unknown.
    incomplete: bool
    # `rollback` takes the step's changes back, after recording them.
    rollback: bool


class _Environment(TypedDict):
    environment: str
    # `level` is the rule that chose it, from 0 to 6; `reason` says so in words.
    level: int
    # `level` is the rule that chose it, from 0 to 6; `reason` says so in words.
    reason: str


class Environment(_Environment, total=False):
    """Environment is where a command runs, and why."""

    # `state` and `config`, the path of its devcontainer.json, are for a devcontainer.
    config: Text
    # `state` and `config`, the path of its devcontainer.json, are for a devcontainer.
    state: str


_EnvironmentRequest_in = TypedDict(
    "_EnvironmentRequest_in",
    {"in": "str"},
    total=False,
)


class EnvironmentRequest(_EnvironmentRequest_in, total=False):
    """EnvironmentRequest asks where a command would run."""

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    sandbox: str


class _Error(TypedDict):
    kind: Kind
    # `message` may have several lines. Names in it are already quoted.
    message: str


class Error(_Error, total=False):
    """Error is a failure in the user's words: the thing, the cause and the way out."""

    conflicts: list[Conflict]
    # `step` is a step that was recorded, though its rollback failed.
    step: Checkpoint


class Event(TypedDict):
    """Event says that something has changed. Other calls say what it is now."""

    # `checkpoint` is the one that was added or tagged, and otherwise the sandbox's
    # newest.
    checkpoint: int
    # `cursor` is the place just after this event.
    cursor: str
    kind: str
    sandbox: str
    sandbox_id: str
    time: str


class Events(TypedDict):
    """Events is a stretch of the stream."""

    # `cursor` is the After of the next request.
    cursor: str
    # Events has the oldest first. It is empty after a wait in which nothing happened.
    events: list[Event] | None
    # `reset` says that the events since After are not known: it is missing, too old, or
    # from an earlier owner of the store. The client must read all that it shows again.
    reset: bool


class EventsRequest(TypedDict, total=False):
    """EventsRequest asks for the events after a place in the stream."""

    # `after` is the cursor of an earlier result or event. Without it the result is a
    # reset.
    after: str
    # `sandbox`, a name or an id, keeps only that sandbox's events. It need not exist.
    sandbox: str
    # `wait_ms` is how long to wait for an event. With zero the call returns at once.
    wait_ms: int


class _ExecRequest(TypedDict):
    command: list[Text] | None
    container: str
    sandbox: str


class ExecRequest(_ExecRequest, total=False):
    """ExecRequest runs a command in the container that a step was given."""

    # `dir` is relative to the sandbox's root.
    dir: Text
    env: list[Text] | None
    # `step`, if there is one, is not recorded until the command has been ended.
    step: str
    terminal: TerminalSize | None
    timeout_ms: int


_Execution_in = TypedDict(
    "_Execution_in",
    {"in": "str"},
    total=False,
)


class Execution(_Execution_in, total=False):
    """Execution is a caller's say in where commands run."""

    # `environ` is the caller's environment, by which the container engine and the
    # devcontainer program are found. It is never recorded. Without it the owner's is
    # used.
    environ: list[str] | None
    # `network` is that of the containers made from an image.
    network: str
    # `priority`, for a sandbox, is override or fallback.
    priority: str
    # `trust_devcontainer` starts a devcontainer whose files the sandbox has changed.
    trust_devcontainer: bool


class _ExportRequest(TypedDict):
    rev: str


class ExportRequest(_ExportRequest, total=False):
    """ExportRequest asks for a whole state. `dir` is unused for a tar stream."""

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    dir: Text
    sandbox: str


class _FileRequest(TypedDict):
    path: Text


class FileRequest(_FileRequest, total=False):
    """FileRequest names one file, in the present state or, for reading, at `rev`."""

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    # `qualified` says that `path` may be written REV:PATH. It is taken so if the part
    # before its first colon is a revision.
    qualified: bool
    rev: str
    sandbox: str


class _Fold(TypedDict):
    added: int
    deleted: int
    git: bool
    modified: int
    # `path` is a git directory or an ignored one, or "" for other ignored files.
    path: Text
    renamed: int


class Fold(_Fold, total=False):
    """Fold stands for many changes that a person rarely wants to read."""

    # `events` says what happened in a git directory, unless that cannot be read.
    events: list[GitEvent]


class _ForkRequest(TypedDict):
    name: str


class ForkRequest(_ForkRequest, total=False):
    """ForkRequest makes a sandbox from another's present state, or from `at`."""

    at: str
    # `copy` makes the fork a plain directory, of the strategy copy_on_write. It is for
    # a caller in a mount namespace that new mounts do not reach.
    copy: bool
    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    dir: Text
    sandbox: str


_GitEvent_from = TypedDict(
    "_GitEvent_from",
    {"from": "Text"},
    total=False,
)


_GitEvent_in = TypedDict(
    "_GitEvent_in",
    {"in": "Text"},
    total=False,
)


class _GitEvent(TypedDict):
    kind: str
    # `text` says it in git's words. Names in it are already quoted.
    text: str


class GitEvent(_GitEvent_from, _GitEvent_in, _GitEvent, total=False):
    """GitEvent is one thing that happened in a git directory."""

    # `added` and `dropped` count commits, or stashes. They are zero if there are too
    # many to count.
    added: int
    # `added` and `dropped` count commits, or stashes. They are zero if there are too
    # many to count.
    dropped: int
    # `name` is the branch's or the tag's.
    name: Text
    # `from` and `to` are object ids, or for HEAD a branch's name. `from` is empty for
    # what was made, and `to` for what was deleted.
    to: Text


class _HookFailure(TypedDict):
    dir: Text
    message: str
    time: str


class HookFailure(_HookFailure, total=False):
    """HookFailure is a hook that did not do its work."""

    sandbox: str


class _HookFile(TypedDict):
    # `path` is absolute, with symlinks resolved.
    path: Text


class HookFile(_HookFile, total=False):
    """HookFile is a file as the agent sees it."""

    # `stamp` changes when the file does. It is empty if there is no such file.
    stamp: str


class _HookRequest(TypedDict):
    event: HookEvent


class HookRequest(_HookRequest, total=False):
    """
    HookRequest is one event. A session's events take effect in the order of their
    arrival, even if the caller does not stay for the answer.
    """

    agent: str
    # `background` says, of an end, that the command goes on. Of a begin it says that
    # the command does so if no end comes.
    background: bool
    call: str
    # `config` is the absolute path of the user's settings, which may be missing.
    config: Text
    # `prompted` says that the agent has got a prompt, whose first line is `prompt`.
    # `continues` says that no person wrote it, so that the turn goes on.
    continues: bool
    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    # `deadline` is when the agent goes on without the answer. A step whose begin or end
    # took longer is incomplete.
    deadline: str
    # `digest` is the same for each hook that reports one event of a tool call.
    digest: str
    # `exclusive` marks a call that writes only its `files`, and never runs beside
    # another call of its worker.
    exclusive: bool
    # `existing_only` drops the event if no sandbox is there to record it.
    existing_only: bool
    exit_code: int
    # `exit_unknown` says that the agent does not tell how the call ended.
    exit_unknown: bool
    # `expires_ms` is how long a call may stay open before it is given up.
    expires_ms: int
    # `files` lists the files that the call names.
    files: list[HookFile] | None
    # `guessed` says that `call` is made from the tool's input, for want of an id.
    guessed: bool
    # `home` is the user's home directory.
    home: Text
    incomplete: bool
    message: str
    # `project` is the directory that the agent was started in.
    project: Text
    # `prompted` says that the agent has got a prompt, whose first line is `prompt`.
    # `continues` says that no person wrote it, so that the turn goes on.
    prompt: str
    # `prompted` says that the agent has got a prompt, whose first line is `prompt`.
    # `continues` says that no person wrote it, so that the turn goes on.
    prompted: bool
    # `replied` says that the agent has finished its answer.
    replied: bool
    # `returned` lists earlier calls whose results the model has had.
    returned: list[str] | None
    sandbox: str
    session: str
    tool: str
    # `worker` names a subagent of the session.
    worker: str


class _HookResult(TypedDict):
    created: str
    # `head` is the number of the newest checkpoint.
    head: int
    # `id` serves in place of `name`, and unlike that is never given to another sandbox.
    id: str
    mounted: bool
    name: str
    path: Text
    # `resource_id` is the caller's name for the source.
    resource_id: str
    source: Text
    strategy: str
    type: str


class HookResult(_HookResult, total=False):
    """HookResult is the sandbox that the agent works in, where the event needs one."""

    # `notice` is what the model is to be told with a prompt.
    notice: str
    # `problem` says why the sandbox could not be brought back or saved.
    problem: str


class _HookState(TypedDict):
    agent: str


class HookState(_HookState, total=False):
    """HookState says whether one agent's hooks work in a project."""

    # `problem` says why they cannot fire, and `fix` what to do. Only the command line
    # sets these, since they depend on the user's directory and variables.
    fix: str
    last_heard: str
    # `problem` says why they cannot fire, and `fix` what to do. Only the command line
    # sets these, since they depend on the user's directory and variables.
    problem: str


class _Hunk(TypedDict):
    id: str
    kind: str
    new_lines: int
    new_start: int
    old_lines: int
    # These are the numbers of the patch's "@@" line, and 0 without one.
    old_start: int
    # `patch` is a whole patch of this hunk alone. It is empty if no patch can hold it.
    patch: Text


class Hunk(_Hunk, total=False):
    """
    Hunk is a part of a change that can be committed or rolled back without the rest.
    """

    # `parts` has a hunk for each run of changed lines, if there are several.
    parts: list[Hunk]


class Lines(TypedDict):
    """Lines measures a change."""

    added: int
    binary: bool
    deleted: int
    new_bytes: int
    old_bytes: int


class LogRequest(TypedDict, total=False):
    """LogRequest lists checkpoints, oldest first."""

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    # `globs` keeps only those that changed a path that matches; see Listing.
    globs: list[Text] | None
    # `limit` keeps only that many of the newest.
    limit: int
    # `paths` keeps only the checkpoints that changed one of them.
    paths: list[Text] | None
    sandbox: str
    summaries: bool
    # `until` is the revision with which the list ends; by default the newest.
    until: str


class Marks(TypedDict):
    """Marks says how far the review of a sandbox has come."""

    # `reviewed` is the checkpoint at which the last review ended, or null if none has.
    reviewed: int | None
    # `viewed` has a mark for each path. Both mean only what the client makes them mean.
    viewed: dict[str, str] | None


class MarksRequest(TypedDict, total=False):
    """
    MarksRequest changes a sandbox's marks, and asks for all of them. With only a target
    it changes nothing.
    """

    # `clear` drops every viewed mark before `viewed` is applied.
    clear: bool
    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    # `reviewed` sets the checkpoint at which the last review ended.
    reviewed: int | None
    sandbox: str
    # `viewed` sets the marks of these paths. An empty mark deletes the path's.
    viewed: dict[str, str] | None


class MountRequest(TypedDict, total=False):
    """MountRequest brings a sandbox back, at `dir` or where it last was."""

    allow_other: bool
    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    dir: Text
    # `max_size`, if not zero, is a new allowance; a negative one lifts it.
    max_size: int
    sandbox: str


class _Outcome(TypedDict):
    changes: list[Change] | None
    # `previous` is the checkpoint that holds the state just before.
    previous: int


class Outcome(_Outcome, total=False):
    """Outcome is the result of a restore, an undo, a commit or an update."""

    # `turn` is the number of the turn that the step belongs to, and `agent` whose that
    # is.
    agent: str
    # `background` says that the command may have gone on after the step.
    background: bool
    # `branch` is set by a commit to a branch, unless there is no work and no branch.
    branch: Branch
    command: list[Text] | None
    # `conflicts` lists the paths that an update left for the user to resolve.
    conflicts: list[Conflict]
    # `cwd` is relative to the root, which is ".".
    cwd: Text
    duration_ms: int
    environment: str
    exit_code: int
    # `exit_unknown` says that an agent reported the end without a status. `exit_code`
    # is -1.
    exit_unknown: bool
    folds: list[Fold]
    # `given_up` says, in a log or a show, that the contents of its files are gone.
    given_up: bool
    id: str
    # `images` names the images of its containers, for those that have one.
    images: list[str]
    # `incomplete` says that nobody reported the step's end. Its `exit_code` is -1.
    incomplete: bool
    kind: str
    message: str
    # `not_covered` lists the mounts of its containers, whose files it does not hold.
    not_covered: list[str]
    number: int
    # `outside` lists the files outside the project that an agent's call is known to
    # have changed.
    outside: list[Text]
    # `overlaps` says that another step ran at the same time, or that a checkpoint took
    # changes meanwhile. Changes went to whichever was recorded first.
    overlaps: bool
    # `plan` is set by a dry run of a commit of files; see `CommitRequest.plan`.
    plan: str
    # `prompt` is the turn's, in a log with summaries.
    prompt: str
    # `summary` sums up its changes, where a call says that it gives one.
    summary: Summary
    tags: list[str] | None
    time: str
    tool: str
    # `turn` is the number of the turn that the step belongs to, and `agent` whose that
    # is.
    turn: int
    # `undone` is set by an undo that recorded a checkpoint.
    undone: Undone


class Overlap(TypedDict):
    """
    Overlap lists the files that another sandbox of the project has changed too. A
    change that a fork has only inherited does not count.
    """

    paths: list[Text] | None
    sandbox: str


class _Owner(TypedDict):
    # `linked` says that it is a runner, not the daemon. It cannot be stopped.
    linked: bool
    pid: int
    socket: Text
    version: str


class Owner(_Owner, total=False):
    """Owner describes the process that owns a store."""

    # `watches` has the real directories that it has read in the last half hour.
    watches: list[Watch]


class _Problem(TypedDict):
    text: str


class Problem(_Problem, total=False):
    """Problem is one piece of damage, with what it touches where that is known."""

    checkpoints: list[int]
    path: Text
    # `present` says that it touches the sandbox's files as they are now.
    present: bool
    sandbox: str


class _ProjectSandbox(TypedDict):
    created: str
    # `current` says that it is the one that "snapfs use" chose.
    current: bool
    # `files` counts its uncommitted changes, without git's own and ignored files.
    files: int
    # `head` is the number of the newest checkpoint.
    head: int
    # `id` serves in place of `name`, and unlike that is never given to another sandbox.
    id: str
    # `last_step` is null if it has no step.
    last_step: Checkpoint | None
    lines_added: int
    lines_deleted: int
    mounted: bool
    name: str
    overlaps: list[Overlap] | None
    # `parent` names the sandbox that it was forked from, which may be gone.
    parent: str
    path: Text
    # `resource_id` is the caller's name for the source.
    resource_id: str
    source: Text
    strategy: str
    type: str


class ProjectSandbox(_ProjectSandbox, total=False):
    """ProjectSandbox is a sandbox as it stands beside the others of its project."""

    # `problem` says why the sandbox could not be brought back or saved.
    problem: str


_PullRequest_as = TypedDict(
    "_PullRequest_as",
    {"as": "str"},
    total=False,
)


class _PullRequest(TypedDict):
    name: str
    # `url` is s3://BUCKET/PREFIX, or the absolute path of a directory.
    url: Text


class PullRequest(_PullRequest_as, _PullRequest, total=False):
    """
    PullRequest makes a sandbox from the remote's `name`, or brings one up to date.
    """

    # `config` is the absolute path of the user's settings, which may be missing.
    config: Text
    cwd: Text
    dir: Text
    # `environ` is the caller's environment, as NAME=VALUE, by which S3 is reached. The
    # owner's never counts. It is never stored or logged.
    environ: list[Text] | None
    # `home` is the user's home directory.
    home: Text
    # `identity`, the content of an age identity file, is the key of an encrypted
    # remote. Without it, `passphrase` is. Neither is ever stored or logged.
    identity: Text
    # `identity`, the content of an age identity file, is the key of an encrypted
    # remote. Without it, `passphrase` is. Neither is ever stored or logged.
    passphrase: Text
    # `source` is the local directory that commit is to merge into.
    source: Text
    # `strategy` is snapshot, which is the default, or filesystem_copy.
    strategy: str


class _PushRequest(TypedDict):
    # `url` is s3://BUCKET/PREFIX, or the absolute path of a directory.
    url: Text


class PushRequest(_PushRequest, total=False):
    """PushRequest sends a sandbox with its history."""

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    # `encrypt` makes a new remote an encrypted one.
    encrypt: bool
    # `environ` is the caller's environment, as NAME=VALUE, by which S3 is reached. The
    # owner's never counts. It is never stored or logged.
    environ: list[Text] | None
    # `identity`, the content of an age identity file, is the key of an encrypted
    # remote. Without it, `passphrase` is. Neither is ever stored or logged.
    identity: Text
    # `identity`, the content of an age identity file, is the key of an encrypted
    # remote. Without it, `passphrase` is. Neither is ever stored or logged.
    passphrase: Text
    sandbox: str


class _Remote(TypedDict):
    # `url` is s3://BUCKET/PREFIX, or the absolute path of a directory.
    url: Text


class Remote(_Remote, total=False):
    """Remote names a remote, and says how to reach it."""

    # `environ` is the caller's environment, as NAME=VALUE, by which S3 is reached. The
    # owner's never counts. It is never stored or logged.
    environ: list[Text] | None
    # `identity`, the content of an age identity file, is the key of an encrypted
    # remote. Without it, `passphrase` is. Neither is ever stored or logged.
    identity: Text
    # `identity`, the content of an age identity file, is the key of an encrypted
    # remote. Without it, `passphrase` is. Neither is ever stored or logged.
    passphrase: Text


class RemoteSandbox(TypedDict):
    """RemoteSandbox is one sandbox on a remote."""

    name: str
    pushed: str


class RemoveRequest(TypedDict, total=False):
    """RemoveRequest removes a sandbox."""

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    force: bool
    sandbox: str


class _RestoreRequest(TypedDict):
    rev: str


class RestoreRequest(_RestoreRequest, total=False):
    """RestoreRequest puts a state back, whole or at some paths."""

    # `changes` asks for the list of them.
    changes: bool
    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    force: bool
    # `hunks`, with the `rev` "base", drops the hunks with these ids, besides `paths`.
    hunks: list[str] | None
    paths: list[Text] | None
    sandbox: str
    # `summary` asks for a summary of what the restore changed.
    summary: bool


class _Rows(TypedDict):
    columns: list[str] | None
    # Rows holds nulls, booleans, numbers and strings.
    rows: list[list[Any]] | None
    rows_affected: int


class Rows(_Rows, total=False):
    """Rows is the result of a statement."""

    # `step` is the number of the checkpoint that the statement left.
    step: int


class _SQLRequest(TypedDict):
    statement: str


class SQLRequest(_SQLRequest, total=False):
    """SQLRequest runs one statement in a database sandbox, as a step."""

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    message: str
    sandbox: str


class _Sandbox(TypedDict):
    created: str
    # `head` is the number of the newest checkpoint.
    head: int
    # `id` serves in place of `name`, and unlike that is never given to another sandbox.
    id: str
    mounted: bool
    name: str
    path: Text
    # `resource_id` is the caller's name for the source.
    resource_id: str
    source: Text
    strategy: str
    type: str


class Sandbox(_Sandbox, total=False):
    """Sandbox describes one sandbox."""

    # `problem` says why the sandbox could not be brought back or saved.
    problem: str


class ShowRequest(TypedDict, total=False):
    """ShowRequest asks for one checkpoint, by default the newest, and its changes."""

    # `context` is how many unchanged lines are shown around a change; by default 3.
    context: int | None
    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    # `fold` folds git's directories and ignored paths.
    fold: bool
    # `globs` keeps only the paths that match, as patterns in a .gitignore at the root
    # do.
    globs: list[Text] | None
    # `hunks` gives each change its hunks, or in a patch each hunk its id.
    hunks: bool
    # `ignore_space` takes lines that differ only in white space for equal.
    ignore_space: bool
    # `lines` counts the lines of each change.
    lines: bool
    # `sides` describes each path before and after, with each content of at most
    # `max_content` bytes.
    max_content: int
    paths: list[Text] | None
    rev: str
    sandbox: str
    # `sides` describes each path before and after, with each content of at most
    # `max_content` bytes.
    sides: bool


class _Shown(TypedDict):
    changes: list[Change] | None
    id: str
    kind: str
    message: str
    number: int
    tags: list[str] | None
    time: str


class Shown(_Shown, total=False):
    """Shown is a checkpoint with its changes; for a commit, those to the source."""

    # `turn` is the number of the turn that the step belongs to, and `agent` whose that
    # is.
    agent: str
    # `background` says that the command may have gone on after the step.
    background: bool
    command: list[Text] | None
    # `cwd` is relative to the root, which is ".".
    cwd: Text
    duration_ms: int
    environment: str
    exit_code: int
    # `exit_unknown` says that an agent reported the end without a status. `exit_code`
    # is -1.
    exit_unknown: bool
    folds: list[Fold]
    # `given_up` says, in a log or a show, that the contents of its files are gone.
    given_up: bool
    # `images` names the images of its containers, for those that have one.
    images: list[str]
    # `incomplete` says that nobody reported the step's end. Its `exit_code` is -1.
    incomplete: bool
    # `not_covered` lists the mounts of its containers, whose files it does not hold.
    not_covered: list[str]
    # `outside` lists the files outside the project that an agent's call is known to
    # have changed.
    outside: list[Text]
    # `overlaps` says that another step ran at the same time, or that a checkpoint took
    # changes meanwhile. Changes went to whichever was recorded first.
    overlaps: bool
    # `prompt` is the turn's, in a log with summaries.
    prompt: str
    # `summary` sums up its changes, where a call says that it gives one.
    summary: Summary
    tool: str
    # `turn` is the number of the turn that the step belongs to, and `agent` whose that
    # is.
    turn: int


class Side(TypedDict, total=False):
    """Side is a path in one state. It is zero where the path is absent."""

    # `content` is a file's bytes or a symlink's target, if that was asked for.
    content: str
    # `mode` is the permissions, in octal.
    mode: str
    size: int
    # `type` is file, directory, symlink or special.
    type: str


class Sides(TypedDict):
    """Sides is a changed path before and after."""

    # `id` is the same for two changes only if they do the same to the same paths.
    id: str
    new: Side
    old: Side


class _Status(TypedDict):
    # `conflicts` lists the paths that an update left unresolved.
    conflicts: list[Text] | None
    created: str
    # `head` is the number of the newest checkpoint.
    head: int
    # `id` serves in place of `name`, and unlike that is never given to another sandbox.
    id: str
    mounted: bool
    name: str
    path: Text
    # `resource_id` is the caller's name for the source.
    resource_id: str
    running_steps: int
    source: Text
    # `source_moved` says that the source has changes that update would bring in.
    source_moved: bool
    store_bytes: int
    strategy: str
    type: str
    # `uncommitted` sums up the changes since the base.
    uncommitted: Summary
    # `unsaved` says that there are changes since the newest checkpoint.
    unsaved: bool


class Status(_Status, total=False):
    """Status is a sandbox's present state."""

    # `hook_failures` lists those of the last day, oldest first.
    hook_failures: list[HookFailure]
    # `hooks` has an entry for each agent whose hooks are known of in the project.
    hooks: list[HookState]
    # `max_size`, unless zero, is how many bytes the sandbox may add to the store.
    max_size: int
    # `overlaps` lists the project's other sandboxes that have changed the same files.
    overlaps: list[Overlap]
    # `problem` says why the sandbox could not be brought back or saved.
    problem: str
    # `store_outdated` says that "gc --upgrade" would move the store to a newer format.
    store_outdated: bool
    # `watches` says how changes are found in the source, and in the sandbox if that is
    # a real directory.
    watches: list[Watch]


class _Step(TypedDict):
    # `dir` is the working directory, relative to the root.
    dir: Text
    id: str
    sandbox: Sandbox


class Step(_Step, total=False):
    """Step is an open step, and where its tool is to run."""

    # `container`, unless the tool runs on the host, is for ExecRequest.
    container: str


class _Strategy(TypedDict):
    available: bool
    built_in: bool
    # `commands` lists those that work under it and not under every strategy.
    commands: list[str] | None
    description: str
    name: str


class Strategy(_Strategy, total=False):
    """Strategy describes one way to isolate a resource."""

    # `problem` says what the machine lacks, if it is not available.
    problem: str


class _Summary(TypedDict):
    added: int
    deleted: int
    modified: int
    renamed: int


class Summary(_Summary, total=False):
    """Summary tells of changes in a line or a few."""

    folds: list[Fold]
    # `sample` holds the first few of those changes, deletions foremost.
    sample: list[Change]


class _TagRequest(TypedDict):
    name: str


class TagRequest(_TagRequest, total=False):
    """TagRequest tags a checkpoint that exists."""

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    # `rev` is by default the newest checkpoint.
    rev: str
    sandbox: str


_TakeRequest_from = TypedDict(
    "_TakeRequest_from",
    {"from": "str"},
)


class TakeRequest(_TakeRequest_from, total=False):
    """
    TakeRequest merges the uncommitted changes of the sandbox `from` into the target, as
    one step.
    """

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    # `force` lets `from` win conflicts.
    force: bool
    paths: list[Text] | None
    sandbox: str


class Target(TypedDict, total=False):
    """
    Target chooses a sandbox: by name or id, or else the one that holds `cwd`, or else
    the only one whose source does. Paths in a request are relative to `cwd` when that
    is inside the sandbox or its source, and otherwise to the root.
    """

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    sandbox: str


class TerminalSize(TypedDict):
    """TerminalSize is the size of a terminal."""

    columns: int
    rows: int


class _Transfer(TypedDict):
    bytes: int
    created: str
    # `head` is the number of the newest checkpoint.
    head: int
    # `id` serves in place of `name`, and unlike that is never given to another sandbox.
    id: str
    mounted: bool
    name: str
    objects: int
    path: Text
    # `resource_id` is the caller's name for the source.
    resource_id: str
    source: Text
    strategy: str
    type: str
    # `up_to_date` says that the receiving side had every checkpoint already.
    up_to_date: bool


class Transfer(_Transfer, total=False):
    """Transfer is a sandbox after a push or a pull, with what travelled."""

    # `problem` says why the sandbox could not be brought back or saved.
    problem: str


class Trial(TypedDict, total=False):
    """
    Trial asks for a step to run in a throw-away fork. The step records nothing, and the
    fork goes when the step ends, or its client or the store's owner does.
    """

    # `at` is the revision that the fork holds. "" is the present.
    at: str
    # `commit`, in place of `at`, has the fork hold the source as that commit would
    # leave it. While the step is open, `CommitRequest.trial` lands just that. Its own
    # Cwd counts for its paths, and its Sandbox for nothing.
    commit: CommitRequest | None
    # `copy` is as in ForkRequest.
    copy: bool


class _Turn(TypedDict):
    agent: str
    # `first` and `last` are the checkpoints of its first and last step. Checkpoints
    # that are not the turn's may lie between them.
    first: int
    # `first` and `last` are the checkpoints of its first and last step. Checkpoints
    # that are not the turn's may lie between them.
    last: int
    # `number` counts from 1.
    number: int
    # `prompt` is the first line, cut short. It is empty if prompts are not recorded,
    # and for a turn that was pulled.
    prompt: str
    steps: int
    # `time` is when its first step was recorded.
    time: str


class Turn(_Turn, total=False):
    """
    Turn is a prompt and the steps that answer it. A prompt that led to no tool call is
    not a turn.
    """

    # `summary` sums up its changes, if that was asked for.
    summary: Summary


class UndoRequest(TypedDict, total=False):
    """
    UndoRequest reverses one checkpoint; by default the last step that changed something
    and has not been undone.
    """

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    rev: str
    sandbox: str
    # `spare_source` refuses a checkpoint that changed the source, as a commit does.
    spare_source: bool
    # `turn`, in place of `rev`, reverses a whole turn: a number, or "last".
    turn: str


class _Undone(TypedDict):
    # `committed` says that the source keeps what was undone until the next commit.
    committed: bool
    # `in_source` says that the real files were changed.
    in_source: bool
    # `number` is the checkpoint that was reversed, or the last of a turn's.
    number: int


class Undone(_Undone, total=False):
    """Undone says what an undo took back, and where."""

    turn: int


class UnmountRequest(TypedDict, total=False):
    """UnmountRequest unmounts a sandbox."""

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    # `force` unmounts it even under a command that records no step.
    force: bool
    sandbox: str


class UseRequest(TypedDict, total=False):
    """UseRequest sets, clears or only asks for the current sandbox of a project."""

    clear: bool
    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    name: str
    sandbox: str


class _Watch(TypedDict):
    dir: Text
    # `last_walk` is when a command last had to walk all of it, and `walk_reason` why.
    last_walk: str
    # `watched` counts the directories in it whose changes the kernel reports. The
    # `unwatched` ones are walked by every command.
    unwatched: int
    # `last_walk` is when a command last had to walk all of it, and `walk_reason` why.
    walk_reason: str
    # `watched` counts the directories in it whose changes the kernel reports. The
    # `unwatched` ones are walked by every command.
    watched: int


class Watch(_Watch, total=False):
    """Watch says how the changes in a real directory are found."""

    # `problem` says why some are not watched, and `fix` what would help, if anything.
    fix: str
    # `overflowed` says that the reason was the kernel's dropping of events.
    overflowed: bool
    # `problem` says why some are not watched, and `fix` what would help, if anything.
    problem: str


class _WithdrawRequest(TypedDict):
    ids: list[int] | None


class WithdrawRequest(_WithdrawRequest, total=False):
    """WithdrawRequest closes comments, so that they do not reach the agent."""

    # `cwd` is absolute, with symlinks resolved.
    cwd: Text
    sandbox: str


# HookEvent is what an agent's hook reports.
HookEvent = Literal[
    "prepare",
    "begin",
    "end",
    "look",
    "denied",
    "settle",
    "quit",
]

# Kind is a class of error.
Kind = Literal[
    "failed",
    "invalid",
    "not_found",
    "exists",
    "ambiguous",
    "conflict",
    "needs_force",
    "busy",
    "unavailable",
    "unsupported",
    "lost",
    "damaged",
    "no_space",
    "closed",
]

# Text may hold any bytes. It is a string if they are UTF-8.
Text = Union[str, Base64]


class Calls:
    """The calls that take and give JSON."""

    def __init__(self, send: Callable[[str, Mapping[str, object]], object]) -> None:
        self._send = send

    def begin_step(self, request: BeginStepRequest) -> Step:
        return cast("Step", self._send("begin-step", request))

    def bisect(self, request: BisectRequest) -> Bisection:
        return cast("Bisection", self._send("bisect", request))

    def blame(self, request: FileRequest) -> Blame:
        return cast("Blame", self._send("blame", request))

    def checkpoint(self, request: CheckpointRequest) -> Checkpoint:
        return cast("Checkpoint", self._send("checkpoint", request))

    def comment(self, request: CommentRequest) -> Comment:
        return cast("Comment", self._send("comment", request))

    def comments(self, request: Target) -> list[Comment]:
        return cast("list[Comment]", self._send("comments", request))

    def commit(self, request: CommitRequest) -> Outcome:
        return cast("Outcome", self._send("commit", request))

    def create(self, request: CreateRequest) -> Sandbox:
        return cast("Sandbox", self._send("create", request))

    def daemon_status(self, request: Empty) -> Owner:
        return cast("Owner", self._send("daemon-status", request))

    def daemon_stop(self, request: Empty) -> Owner:
        return cast("Owner", self._send("daemon-stop", request))

    def diff(self, request: DiffRequest) -> Diff:
        return cast("Diff", self._send("diff", request))

    def end_step(self, request: EndStepRequest) -> Checkpoint:
        return cast("Checkpoint", self._send("end-step", request))

    def env(self, request: EnvironmentRequest) -> Environment:
        return cast("Environment", self._send("env", request))

    def events(self, request: EventsRequest) -> Events:
        return cast("Events", self._send("events", request))

    def export(self, request: ExportRequest) -> Empty:
        return cast("Empty", self._send("export", request))

    def fork(self, request: ForkRequest) -> Sandbox:
        return cast("Sandbox", self._send("fork", request))

    def fsck(self, request: CheckRequest) -> Checked:
        return cast("Checked", self._send("fsck", request))

    def gc(self, request: CollectRequest) -> Collected:
        return cast("Collected", self._send("gc", request))

    def hook(self, request: HookRequest) -> HookResult:
        return cast("HookResult", self._send("hook", request))

    def list_(self, request: Empty) -> list[Sandbox]:
        return cast("list[Sandbox]", self._send("list", request))

    def list_remote(self, request: Remote) -> list[RemoteSandbox]:
        return cast("list[RemoteSandbox]", self._send("list-remote", request))

    def locate(self, request: Target) -> Sandbox:
        return cast("Sandbox", self._send("locate", request))

    def log(self, request: LogRequest) -> list[Checkpoint]:
        return cast("list[Checkpoint]", self._send("log", request))

    def marks(self, request: MarksRequest) -> Marks:
        return cast("Marks", self._send("marks", request))

    def mount(self, request: MountRequest) -> Sandbox:
        return cast("Sandbox", self._send("mount", request))

    def project(self, request: Target) -> list[ProjectSandbox]:
        return cast("list[ProjectSandbox]", self._send("project", request))

    def pull(self, request: PullRequest) -> Transfer:
        return cast("Transfer", self._send("pull", request))

    def push(self, request: PushRequest) -> Transfer:
        return cast("Transfer", self._send("push", request))

    def remove(self, request: RemoveRequest) -> Sandbox:
        return cast("Sandbox", self._send("remove", request))

    def restore(self, request: RestoreRequest) -> Outcome:
        return cast("Outcome", self._send("restore", request))

    def show(self, request: ShowRequest) -> Shown:
        return cast("Shown", self._send("show", request))

    def sql(self, request: SQLRequest) -> Rows:
        return cast("Rows", self._send("sql", request))

    def status(self, request: Target) -> Status:
        return cast("Status", self._send("status", request))

    def strategies(self, request: Caller) -> list[Strategy]:
        return cast("list[Strategy]", self._send("strategies", request))

    def tag(self, request: TagRequest) -> Checkpoint:
        return cast("Checkpoint", self._send("tag", request))

    def take(self, request: TakeRequest) -> Outcome:
        return cast("Outcome", self._send("take", request))

    def turns(self, request: LogRequest) -> list[Turn]:
        return cast("list[Turn]", self._send("turns", request))

    def undo(self, request: UndoRequest) -> Outcome:
        return cast("Outcome", self._send("undo", request))

    def unmount(self, request: UnmountRequest) -> Sandbox:
        return cast("Sandbox", self._send("unmount", request))

    def update(self, request: Target) -> Outcome:
        return cast("Outcome", self._send("update", request))

    def use(self, request: UseRequest) -> Sandbox | None:
        return cast("Sandbox | None", self._send("use", request))

    def withdraw(self, request: WithdrawRequest) -> list[Comment]:
        return cast("list[Comment]", self._send("withdraw", request))
