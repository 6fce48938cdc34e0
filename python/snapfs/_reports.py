"""What is reported of a sandbox, of a statement and of the store."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from . import wire
from ._types import from_text


@dataclass(frozen=True)
class Status:
    """How a sandbox stands."""

    mounted: bool
    head: int
    """The number of the newest checkpoint."""
    uncommitted: int
    """How many changes there are since the base, without the folded ones."""
    folded: int
    """How many there are to git's own and ignored files."""
    unsaved: bool
    """Whether there are changes since the newest checkpoint."""
    source_moved: bool
    """Whether the source has changes that update would bring in."""
    conflicts: tuple[str, ...]
    running_steps: int
    store_bytes: int
    problem: str
    """Why the sandbox could not be brought back or saved, if that is so."""


@dataclass(frozen=True)
class Environment:
    """Where a sandbox's commands run, and which rule chose that."""

    name: str
    reason: str


@dataclass(frozen=True)
class Rows:
    """The result of a statement."""

    columns: tuple[str, ...]
    rows: tuple[tuple[Any, ...], ...]
    rows_affected: int
    step: int
    """The number of the checkpoint that the statement left."""


@dataclass(frozen=True)
class Collected:
    """What a collection did."""

    freed_bytes: int
    store_bytes: int
    pruned: int
    """How many checkpoints gave up their contents."""
    format: int


@dataclass(frozen=True)
class Problem:
    """One piece of damage, with the sandbox and the path that it touches, if any."""

    text: str
    sandbox: str
    path: str


@dataclass(frozen=True)
class Checked:
    """What a check of the store found, and what it mended."""

    problems: tuple[Problem, ...]
    repairs: tuple[str, ...]


def _total(counts: wire.Summary | wire.Fold) -> int:
    return counts["added"] + counts["modified"] + counts["deleted"] + counts["renamed"]


def parse_status(data: wire.Status) -> Status:
    return Status(
        mounted=data["mounted"],
        head=data["head"],
        uncommitted=_total(data["uncommitted"]),
        folded=sum(map(_total, data["uncommitted"].get("folds", ()))),
        unsaved=data["unsaved"],
        source_moved=data["source_moved"],
        conflicts=tuple(map(from_text, data["conflicts"] or ())),
        running_steps=data["running_steps"],
        store_bytes=data["store_bytes"],
        problem=data.get("problem", ""),
    )


def parse_rows(data: wire.Rows) -> Rows:
    return Rows(
        columns=tuple(data["columns"] or ()),
        rows=tuple(map(tuple, data["rows"] or ())),
        rows_affected=data["rows_affected"],
        step=data.get("step", 0),
    )


def parse_collected(data: wire.Collected) -> Collected:
    # The first release's daemon knows only format 1, and does not name it.
    store_format = data.get("format", 1)
    return Collected(
        data["freed_bytes"], data["store_bytes"], data["pruned"], store_format
    )


def parse_checked(data: wire.Checked) -> Checked:
    problems = tuple(
        Problem(
            found["text"], found.get("sandbox", ""), from_text(found.get("path", ""))
        )
        for found in data["problems"] or ()
    )
    return Checked(problems, tuple(data.get("repairs", ())))
