"""A sandbox: the nine methods, steps, and the rest of its history."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO
from urllib.parse import urlencode

from . import wire
from ._client import Client, copy_body, read_line
from ._errors import InvalidError, NotFoundError, SnapfsError
from ._hunks import Hunk, hunk_ids, parse_hunks
from ._notes import Attempt, Comment, Marks, parse_attempt, parse_comment
from ._reports import Environment, Rows, Status, parse_rows, parse_status
from ._trials import BlamedLine, Trial, TrialResult, commit_flags, parse_blame
from ._types import (
    Change,
    Checkpoint,
    DiffView,
    Outcome,
    Rev,
    RunResult,
    Step,
    StrPath,
    Turn,
    added_checkpoint,
    from_text,
    merged,
    parse_change,
    parse_changes,
    parse_checkpoint,
    parse_outcome,
    parse_turn,
    rev_text,
    to_text,
    turn_text,
)


def _texts(paths: Sequence[StrPath] | None) -> list[wire.Text] | None:
    if paths is None:
        return None
    return [to_text(path) for path in _several(paths)]


def _bytes(content: bytes | str) -> bytes:
    # memoryview refuses None and numbers, which would otherwise empty a file.
    return content.encode() if isinstance(content, str) else bytes(memoryview(content))


def _several(values: Sequence[StrPath]) -> list[str]:
    if isinstance(values, str):
        raise TypeError(f"give a list of strings, not the string {values!r}")
    return [os.fspath(value) for value in values]


def _argv(command: str | Sequence[StrPath]) -> list[str]:
    return ["sh", "-c", command] if isinstance(command, str) else _several(command)


class Sandbox:
    """A named, writable view of a source, with its own history.

    Paths are relative to its root. It lasts until cleanup, not only as long as
    this object or this process; as a context manager it cleans up at the end.
    """

    def __init__(self, client: Client, info: wire.Sandbox) -> None:
        """Use create, open or all instead."""
        self._client = client
        self.name: str = info["name"]
        self.id: str = info["id"]
        """It serves in place of the name, and is never given to another sandbox."""
        self.resource_id: str = info["resource_id"]
        self.strategy: str = info["strategy"]
        self.source: str = from_text(info["source"])
        self.path: str = from_text(info["path"])
        """Its directory, or "" if it is not one."""

    @classmethod
    def create(
        cls,
        resource_id: str,
        original_path: StrPath,
        sandbox_strategy: str | None = None,
        *,
        name: str = "",
        directory: StrPath = "",
        resource_type: str = "",
        exclude: Sequence[str] = (),
        max_size: int = 0,
        environment: str = "",
        priority: str = "",
        network: str = "",
        allow_other: bool = False,
        force: bool = False,
        client: Client | None = None,
    ) -> Sandbox:
        """Isolate a directory, container:NAME, sqlite:FILE or a PostgreSQL URL.

        The strategy is by default that of the resource's type. One that does
        not work here is an error: nothing falls back.
        """
        client = client or Client()
        request: wire.CreateRequest = {
            "cwd": to_text(os.getcwd()),
            "resource_id": resource_id,
            "source": to_text(original_path),
            "strategy": sandbox_strategy or "",
            "name": name,
            "dir": to_text(directory),
            "type": resource_type,
            "exclude": _texts(exclude),
            "max_size": max_size,
            "in": environment,
            "priority": priority,
            "network": network,
            "environ": [f"{name}={value}" for name, value in os.environ.items()],
            "allow_other": allow_other,
            "force": force,
        }
        return cls(client, client._api.create(merged(request, client._caller())))

    @classmethod
    def open(cls, name: str, *, client: Client | None = None) -> Sandbox:
        """Return the sandbox with that name or id, mounting it if need be."""
        client = client or Client()
        info = client._api.locate({"sandbox": name})
        if info["path"] and not info["mounted"]:
            info = client._api.mount({"sandbox": info["id"]})
        return cls(client, info)

    @classmethod
    def all(cls, *, client: Client | None = None) -> list[Sandbox]:
        """Return every sandbox of the store, mounted or not."""
        client = client or Client()
        return [cls(client, info) for info in client._api.list_({})]

    def __repr__(self) -> str:
        return f"<snapfs.Sandbox {self.name} of {self.source!r}>"

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *exception: object) -> None:
        self.cleanup()

    @property
    def _api(self) -> wire.Calls:
        """The calls of the HTTP API, each about this sandbox."""
        return wire.Calls(
            lambda name, request: self._client.call(name, sandbox=self.id, **request)
        )

    def _body(self, request: Mapping[str, object]) -> bytes:
        return json.dumps({"sandbox": self.id, **request}).encode()

    def status(self) -> Status:
        """Say what is uncommitted or in conflict, and if the source has moved on."""
        return parse_status(self._api.status({}))

    def environment(self) -> Environment:
        """Say where run would run a command by default, and start nothing."""
        chosen = self._api.env({})
        return Environment(chosen["environment"], chosen["reason"])

    def mount(self) -> None:
        """Bring an unmounted sandbox back, as it was left."""
        self.path = from_text(self._api.mount({})["path"])

    def unmount(self) -> None:
        """Save the sandbox and unmount it. Nothing is discarded."""
        self._api.unmount({})

    def read(self, path: StrPath, rev: Rev | None = None) -> bytes:
        """Return a file's content, or a query's rows as JSON."""
        request = wire.FileRequest(path=to_text(path), rev=rev_text(rev))
        return self._client._exchange("read", self._body(request))

    def write(self, path: StrPath, content: bytes | str) -> Change:
        """Replace or make a file. In a database, content is a statement."""
        query = urlencode({"sandbox": self.id, "path": os.fsencode(path)})
        data = _bytes(content)
        return parse_change(json.loads(self._client._exchange("write?" + query, data)))

    def sql(self, statement: str, message: str = "") -> Rows:
        """Run a statement or a query in a database, as a step even if it fails."""
        return parse_rows(self._api.sql({"statement": statement, "message": message}))

    def export(self, rev: Rev | None, directory: StrPath) -> None:
        """Copy a revision, or the present state, into a new directory."""
        if not os.fspath(directory):
            raise InvalidError("cannot export: the directory has no name")
        self._api.export(
            {"rev": rev_text(rev), "dir": to_text(os.path.abspath(directory))}
        )

    def export_tar(self, rev: Rev | None, file: IO[bytes]) -> None:
        """Write a revision, or the present state, to a file as a tar stream."""
        request = wire.ExportRequest(rev=rev_text(rev))
        with self._client._open("tar", self._body(request)) as response:
            copy_body(response, file)

    def diff(
        self,
        start: Rev | None = None,
        end: Rev | None = None,
        *,
        paths: Sequence[StrPath] | None = None,
        against: Sandbox | str | None = None,
        globs: Sequence[str] | None = None,
        ignore_space: bool = False,
    ) -> DiffView:
        """List every change from start (the base) to end (the present state).

        With against, they lead from that sandbox's present state to this one's.
        globs are patterns as in a .gitignore.
        """
        request = _comparison(start, end, paths, against, globs, ignore_space)
        return DiffView(parse_changes(self._api.diff(request)))

    def patch(
        self,
        start: Rev | None = None,
        end: Rev | None = None,
        *,
        paths: Sequence[StrPath] | None = None,
        against: Sandbox | str | None = None,
        globs: Sequence[str] | None = None,
        ignore_space: bool = False,
        context: int | None = None,
    ) -> bytes:
        """Return what diff lists as a patch that git apply takes."""
        request = _comparison(start, end, paths, against, globs, ignore_space)
        if context is not None:
            request["context"] = context
        return self._client._exchange("patch", self._body(request))

    def hunks(
        self,
        start: Rev | None = None,
        end: Rev | None = None,
        *,
        paths: Sequence[StrPath] | None = None,
        against: Sandbox | str | None = None,
        globs: Sequence[str] | None = None,
        ignore_space: bool = False,
        context: int | None = None,
    ) -> list[Hunk]:
        """Return what diff lists as hunks, for commit and rollback to choose from."""
        request = _comparison(start, end, paths, against, globs, ignore_space)
        return parse_hunks(
            self._api.diff({**request, "hunks": True, "context": context})
        )

    def take(
        self,
        other: Sandbox | str,
        *,
        paths: Sequence[StrPath] | None = None,
        force: bool = False,
    ) -> Outcome:
        """Merge in another sandbox's changes as a step, or with ConflictError none."""
        request: wire.TakeRequest = {
            "from": _name(other),
            "paths": _texts(paths),
            "force": force,
        }
        return parse_outcome(self._api.take(request))

    def changes_of(self, rev: Rev) -> tuple[Change, ...]:
        """List what one checkpoint changed."""
        return parse_changes(self._api.diff({"of": rev_text(rev)}))

    def commit(
        self,
        *,
        paths: Sequence[StrPath] | None = None,
        hunks: Sequence[Hunk | str] | None = None,
        dry_run: bool = False,
        force: bool = False,
        branch: str | None = None,
        message: str = "",
        plan: str | None = None,
        check: str | None = None,
        timeout: float | None = None,
    ) -> Outcome:
        """Merge the changes into the source: all, or with ConflictError none.

        paths and hunks choose some of them. A stale hunk is a ConflictError too.
        With a branch they land as that git branch, by this process's git identity,
        and the source's files, HEAD and index stay as they are.
        With the plan of a dry run, just that change lands, or it is a ConflictError.
        check is a script for sh that must pass first, within timeout seconds, in a
        throw-away copy of the merged result.
        """
        request: wire.CommitRequest = {
            "paths": _texts(paths),
            "dry_run": dry_run,
            "force": force,
        }
        if hunks is not None:
            request["hunks"] = hunk_ids(hunks)
        if branch is not None:
            request["branch"] = to_text(branch)
            request["environ"] = [to_text(f"{k}={v}") for k, v in os.environ.items()]
        if message:
            request["message"] = to_text(message)
        if plan == "":
            raise InvalidError("the plan is empty; only a dry run gives one")
        if plan is not None:
            request["plan"] = plan
        if check is None:
            return parse_outcome(self._api.commit(request))
        trial = Trial(self._client, self.id, "", None, timeout)
        flags = [f"--check={check}", *commit_flags(request)]
        return parse_outcome(trial.ask("commit", *flags))

    def update(self) -> Outcome:
        """Merge the source's newer changes in. Conflicts are in the outcome."""
        return parse_outcome(self._api.update({}))

    def rollback(
        self, *, force: bool = False, hunks: Sequence[Hunk | str] | None = None
    ) -> Checkpoint:
        """Drop some hunks, or all that is uncommitted.

        To drop all, the strategy none needs force.
        """
        if hunks is not None:
            dropped = self._api.restore({"rev": "base", "hunks": hunk_ids(hunks)})
            return added_checkpoint(dropped)
        return self.restore_checkpoint("base", force=force)

    def checkpoint(self, message: str = "", *, tags: Sequence[str] = ()) -> Checkpoint:
        """Save the present state durably."""
        return parse_checkpoint(
            self._api.checkpoint({"message": message, "tags": _several(tags)})
        )

    def restore_checkpoint(
        self,
        rev: Rev,
        *,
        paths: Sequence[StrPath] | None = None,
        force: bool = False,
    ) -> Checkpoint:
        """Put a state back, after saving unsaved work as a checkpoint."""
        return added_checkpoint(
            self._api.restore(
                {"rev": rev_text(rev), "paths": _texts(paths), "force": force}
            )
        )

    def undo(self, rev: Rev | None = None) -> Outcome:
        """Reverse one checkpoint, by default the last step, and keep later work."""
        return parse_outcome(self._api.undo({"rev": rev_text(rev)}))

    def log(
        self,
        *paths: StrPath,
        globs: Sequence[str] | None = None,
        until: Rev | None = None,
        limit: int = 0,
    ) -> list[Checkpoint]:
        """Return the history, oldest first, or the part that changed paths or globs.

        It ends with until, and limit keeps only that many of the newest.
        """
        request: wire.LogRequest = {"paths": _texts(paths), "limit": limit}
        if globs is not None:
            request["globs"] = _texts(globs)
        if until is not None:
            request["until"] = rev_text(until)
        return [parse_checkpoint(c) for c in self._api.log(request)]

    def blame(self, path: StrPath, rev: Rev | None = None) -> list[BlamedLine]:
        """Return each line of a file with the checkpoint that last changed it."""
        return parse_blame(
            self._api.blame({"path": to_text(path), "rev": rev_text(rev)})
        )

    def run_at(
        self,
        rev: Rev,
        command: str | Sequence[StrPath],
        *,
        environment: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> TrialResult:
        """Run a command in a throw-away copy of a revision, and record nothing."""
        trial = Trial(self._client, self.id, environment, env, timeout)
        return trial.run_at(rev_text(rev), _argv(command))

    def bisect(
        self,
        command: str | Sequence[StrPath],
        *,
        good: Rev = 0,
        bad: Rev | None = None,
        environment: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Checkpoint:
        """Return the first checkpoint after good at which a command fails.

        Each run is as with run_at, and the status 125 skips a checkpoint. If the
        runs single out none up to bad (the present state), that raises.
        """
        flags = [f"--good={rev_text(good)}"]
        if bad is not None:
            flags.append(f"--bad={rev_text(bad)}")
        trial = Trial(self._client, self.id, environment, env, timeout)
        return parse_checkpoint(trial.ask("bisect", *flags, "--", *_argv(command)))

    def turns(self) -> list[Turn]:
        """Return the turns that agents' hooks have recorded, oldest first."""
        return [parse_turn(turn) for turn in self._api.turns({})]

    def changes_of_turn(self, turn: Turn | int | str = "last") -> tuple[Change, ...]:
        """List what an agent changed in one turn."""
        return parse_changes(self._api.diff({"turn": turn_text(turn)}))

    def undo_turn(self, turn: Turn | int | str = "last") -> Outcome:
        """Take back all of a turn, or with ConflictError none, and keep later work."""
        return parse_outcome(self._api.undo({"turn": turn_text(turn)}))

    def tag(self, name: str, rev: Rev | None = None) -> Checkpoint:
        """Tag a checkpoint that exists, by default the newest. It is not pushed."""
        return parse_checkpoint(self._api.tag({"name": name, "rev": rev_text(rev)}))

    def comment(
        self,
        path: StrPath,
        text: str,
        *,
        line: int = 0,
        end_line: int = 0,
        rev: Rev | None = None,
    ) -> Comment:
        """Leave a remark on a file or its lines, for the agent's next prompt."""
        request = wire.CommentRequest(
            path=to_text(path),
            text=text,
            line=line,
            end_line=end_line,
            rev=rev_text(rev),
        )
        return parse_comment(self._api.comment(request))

    def comments(self) -> list[Comment]:
        """Return the comments that have not reached the agent, oldest first."""
        return [parse_comment(comment) for comment in self._api.comments({})]

    def withdraw(self, *ids: int) -> None:
        """Close these comments, or with NotFoundError none of them."""
        self._api.withdraw({"ids": list(ids)})

    def marks(
        self,
        *,
        viewed: Mapping[str, str] | None = None,
        reviewed: int | None = None,
        clear: bool = False,
    ) -> Marks:
        """Change the marks of a review, and return all. An empty mark deletes one."""
        changes = wire.MarksRequest(
            viewed=dict(viewed or {}), reviewed=reviewed, clear=clear
        )
        marks = self._api.marks(changes)
        return Marks(marks["viewed"] or {}, marks["reviewed"])

    def attempts(self) -> list[Attempt]:
        """Describe all sandboxes of this one's source, itself included, by name."""
        return [parse_attempt(attempt) for attempt in self._api.project({})]

    def fork(self, name: str, *, at: Rev | None = None) -> Sandbox:
        """Make a new sandbox from the present state, or from at."""
        return Sandbox(self._client, self._api.fork({"name": name, "at": rev_text(at)}))

    def cleanup(self) -> None:
        """Remove the sandbox, uncommitted changes and all, if it still exists."""
        with suppress(NotFoundError):
            self._api.remove({"force": True})

    def run(
        self,
        command: str | Sequence[StrPath],
        *,
        environment: str = "",
        network: str = "",
        trust_devcontainer: bool = False,
        cwd: StrPath = "",
        env: Mapping[str, str] | None = None,
        input: bytes | str = b"",
        capture_output: bool = True,
        timeout: float | None = None,
        tool: str = "",
        message: str = "",
        rollback_on_failure: bool = False,
        no_remap: bool = False,
        confine: bool = False,
        allow_write: Sequence[StrPath] = (),
    ) -> RunResult:
        """Run a command, or a string with sh, and record it as a step.

        A command that fails raises nothing: see exit_code, which is 124 after
        the timeout, in seconds. Only a failure of snapfs raises. env adds to this
        process's environment, of which a container gets nothing else.
        environment is host, devcontainer, image:REF or
        container:NAME; by default the settings and the devcontainer decide.
        """
        flags = [f"--sandbox={self.id}", f"--tool={tool}", f"--message={message}"]
        flags += [f"--in={environment}", f"--network={network}"]
        flags += ["--trust-devcontainer"] * trust_devcontainer
        # By name alone, so that no value shows in the list of processes.
        flags += [f"--env={name}" for name in env or ()]
        flags += [f"--allow-write={os.path.abspath(p)}" for p in _several(allow_write)]
        flags += ["--rollback-on-failure"] * rollback_on_failure
        flags += ["--no-remap"] * no_remap + ["--confine"] * confine
        if timeout is not None:
            flags.append(f"--timeout={timeout:f}s")
        argv = _argv(command)
        directory = self._directory(cwd)
        with tempfile.NamedTemporaryFile(prefix="snapfs-step-") as result:
            flags.append(f"--result={result.name}")
            done = subprocess.run(
                self._client._command("run", *flags, "--", *argv),
                cwd=directory,
                env={**os.environ, **(env or {})},
                input=_bytes(input),
                capture_output=capture_output,
            )
            recorded = result.read()
        step = json.loads(recorded) if recorded else None
        if step is None or "error" in step:
            said = (done.stderr or b"").decode(errors="replace").strip()
            raise SnapfsError(said or f"snapfs run ended with status {done.returncode}")
        checkpoint = parse_checkpoint(step)
        changes = self.changes_of(checkpoint)
        output = done.stdout, done.stderr
        return RunResult(
            step["exit_code"], checkpoint, changes, *output, step["timed_out"]
        )

    def _directory(self, cwd: StrPath) -> str:
        self.mount()
        if not self.path:
            return os.sep  # a container; else snapfs run will say why it cannot
        directory = os.path.realpath(os.path.join(self.path, cwd))
        inside = os.path.commonpath([self.path, directory]) == self.path
        if not inside or not os.path.isdir(directory):
            raise InvalidError(f"{os.fspath(cwd)!r} is no directory of {self.name}")
        return directory

    @contextmanager
    def step(
        self, tool: str, message: str = "", *, rollback_on_failure: bool = False
    ) -> Iterator[Step]:
        """Record a step around a Python tool, which works in the step's path.

        It is recorded even if the tool raises, or this process is killed.
        """
        request: wire.BeginStepRequest = {
            "tool": tool,
            "message": message,
            "hold": True,
        }
        request = merged(request, self._client._caller())
        with self._client._open("begin-step", self._body(request)) as held:
            begun: wire.Step = read_line(held)
            step, failed = Step(from_text(begun["sandbox"]["path"])), True
            try:
                yield step
                failed = False
            finally:
                ended = self._client._api.end_step(
                    {
                        "id": begun["id"],
                        "exit_code": int(failed),
                        "rollback": failed and rollback_on_failure,
                    }
                )
                step.checkpoint = parse_checkpoint(ended)
                step.changes = self.changes_of(step.checkpoint)


def _name(sandbox: Sandbox | str) -> str:
    if not sandbox:
        raise InvalidError("the other sandbox has no name")
    return sandbox.id if isinstance(sandbox, Sandbox) else sandbox


def _comparison(
    start: Rev | None,
    end: Rev | None,
    paths: Sequence[StrPath] | None,
    against: Sandbox | str | None,
    globs: Sequence[str] | None,
    ignore_space: bool,
) -> wire.DiffRequest:
    # What is not asked for is left out, since an older daemon would refuse the field.
    request: wire.DiffRequest = {"from": rev_text(start), "to": rev_text(end)}
    request["paths"] = _texts(paths)
    if against is not None:
        request["against"] = _name(against)
    if globs is not None:
        request["globs"] = _texts(globs)
    if ignore_space:
        request["ignore_space"] = True
    return request


create_sandbox = Sandbox.create
