"""What calls return, and how it is read from JSON.

Paths that are not UTF-8 are strings with surrogate escapes, as in os.fsdecode.
"""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar, Union, cast

from . import wire

Json = dict[str, Any]
StrPath = Union[str, "os.PathLike[str]"]
_Request = TypeVar("_Request", bound=Mapping[str, object])


def merged(request: _Request, *parts: wire.Caller | wire.Remote) -> _Request:
    """Add the fields that several requests share. mypy refuses ** for these."""
    fields = dict(request)
    for part in parts:
        fields.update(part)
    return cast(_Request, fields)


def to_text(value: StrPath) -> wire.Text:
    """Encode a string of any bytes for a request."""
    raw = os.fsencode(value)
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(raw).decode()}


def from_text(value: wire.Text) -> str:
    """Reverse to_text."""
    if isinstance(value, str):
        return os.fsdecode(value.encode())
    return os.fsdecode(base64.b64decode(value["base64"]))


@dataclass(frozen=True)
class Change:
    """One changed path, or one statement in a database."""

    status: str
    """added, modified, deleted, renamed or type_changed; executed or reverted."""
    path: str
    old_path: str = ""
    location: str = "workspace"
    ignored: bool = False
    statement: str = ""
    rows: int = 0


@dataclass(frozen=True)
class DiffView:
    """The difference between two states."""

    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Checkpoint:
    """One entry of a history. The fields from tool on are a step's."""

    number: int
    id: str
    kind: str
    time: datetime
    message: str
    tags: tuple[str, ...]
    images: tuple[str, ...] = ()
    tool: str = ""
    command: tuple[str, ...] = ()
    cwd: str = ""
    exit_code: int | None = None
    duration_ms: int = 0
    environment: str = ""
    overlaps: bool = False
    turn: int | None = None
    outside: tuple[str, ...] = ()


@dataclass(frozen=True)
class Turn:
    """A prompt, and the steps from first to last with which an agent answered it."""

    number: int
    agent: str
    prompt: str
    first: int
    last: int


Rev = Union[Checkpoint, int, str]
"""A checkpoint, its number, a tag, or "base"."""


@dataclass(frozen=True)
class Conflict:
    """A path that both sides changed."""

    path: str
    reason: str


@dataclass(frozen=True)
class Branch:
    """A git branch on which a commit has landed the work."""

    name: str
    commit: str
    """Its tip; empty in a dry run."""
    previous: str
    """Its tip before; empty for a new branch."""
    added: int
    """How many commits it gained."""


@dataclass(frozen=True)
class Outcome:
    """The result of an undo, a commit or an update."""

    checkpoint: Checkpoint | None
    """None for a dry run, and if there was nothing to do."""
    changes: tuple[Change, ...]
    conflicts: tuple[Conflict, ...]
    """What an update left to be resolved in the sandbox."""
    git: tuple[str, ...] = ()
    """The changes to the repository at the root, such as "1 commit on main"."""
    branch: Branch | None = None
    plan: str = ""
    """The token of a commit's dry run."""


@dataclass(frozen=True)
class RunResult:
    """A command's step. Its output is None unless it was captured."""

    exit_code: int
    checkpoint: Checkpoint
    changes: tuple[Change, ...]
    stdout: bytes | None
    stderr: bytes | None
    timed_out: bool


@dataclass
class Step:
    """A step around a Python tool. Its last two fields are set when it ends."""

    path: str
    """The sandbox's directory, for the tool to work in."""
    checkpoint: Checkpoint | None = None
    changes: tuple[Change, ...] = ()


def rev_text(rev: Rev | None) -> str:
    if rev is None:
        return ""
    return str(rev.number if isinstance(rev, Checkpoint) else rev)


def parse_change(data: wire.Change) -> Change:
    def path(lossy: str, exact: str | None) -> str:
        return from_text({"base64": exact} if exact else lossy)

    return Change(
        status=data["status"],
        path=path(data["path"], data.get("path_base64")),
        old_path=path(data["old_path"], data.get("old_path_base64")),
        location=data["location"],
        ignored=data["ignored"],
        statement=data.get("statement", ""),
        rows=data.get("rows", 0),
    )


def parse_changes(data: wire.Diff) -> tuple[Change, ...]:
    return tuple(map(parse_change, data["changes"] or ()))


def parse_conflicts(data: wire.Outcome | wire.Error) -> tuple[Conflict, ...]:
    found = data.get("conflicts", ())
    return tuple(Conflict(from_text(c["path"]), c["reason"]) for c in found)


def parse_time(text: str) -> datetime:
    # Before Python 3.11, fromisoformat takes neither "Z" nor nanoseconds.
    text = re.sub(r"\.\d+", lambda digits: digits[0][:7].ljust(7, "0"), text)
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def parse_checkpoint(data: wire.Checkpoint) -> Checkpoint:
    return Checkpoint(
        number=data["number"],
        id=data["id"],
        kind=data["kind"],
        time=parse_time(data["time"]),
        message=data["message"],
        tags=tuple(data["tags"] or ()),
        images=tuple(data.get("images", ())),
        tool=data.get("tool", ""),
        command=tuple(map(from_text, data.get("command") or ())),
        cwd=from_text(data.get("cwd", "")),
        exit_code=data.get("exit_code"),
        duration_ms=data.get("duration_ms", 0),
        environment=data.get("environment", ""),
        overlaps=data.get("overlaps", False),
        turn=data.get("turn"),
        outside=tuple(map(from_text, data.get("outside", ()))),
    )


def parse_turn(data: wire.Turn) -> Turn:
    return Turn(
        data["number"], data["agent"], data["prompt"], data["first"], data["last"]
    )


def turn_text(turn: Turn | int | str) -> str:
    # An empty name would ask for no turn at all. There is never a turn 0.
    return str(turn.number if isinstance(turn, Turn) else turn or 0)


def parse_branch(data: wire.Branch) -> Branch:
    return Branch(
        name=from_text(data["name"]),
        commit=data.get("commit", ""),
        previous=data.get("previous", ""),
        added=data["added"],
    )


def added_checkpoint(data: wire.Outcome) -> Checkpoint:
    """Read the checkpoint of an outcome that is known to have one."""
    return parse_checkpoint(cast(wire.Checkpoint, data))


def parse_outcome(data: wire.Outcome) -> Outcome:
    checkpoint = added_checkpoint(data) if "number" in data else None
    branch = parse_branch(data["branch"]) if "branch" in data else None
    git = tuple(
        event["text"]
        for fold in data.get("folds", ())
        if fold["path"] == ".git/"
        for event in fold.get("events", ())
    )
    changes, conflicts = parse_changes(data), parse_conflicts(data)
    return Outcome(checkpoint, changes, conflicts, git, branch, data.get("plan", ""))
