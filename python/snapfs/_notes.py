"""What is kept beside a sandbox's history, and how it stands beside others."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from . import wire
from ._types import Checkpoint, from_text, parse_checkpoint, parse_time


@dataclass(frozen=True)
class Comment:
    """A remark that is open until it has reached the agent or is withdrawn."""

    id: int
    path: str
    line: int
    """It counts from 1, and is 0 for a whole file."""
    end_line: int
    rev: str
    text: str
    quote: tuple[str, ...]
    """Those lines as they were then, cut short if they are long or many."""
    time: datetime


@dataclass(frozen=True)
class Marks:
    """How far the review of a sandbox has come."""

    viewed: dict[str, str]
    reviewed: int | None
    """The checkpoint at which the last review ended."""


@dataclass(frozen=True)
class Attempt:
    """A sandbox as it stands beside the others of its source."""

    name: str
    parent: str
    files: int
    lines_added: int
    lines_deleted: int
    last_step: Checkpoint | None
    overlaps: dict[str, tuple[str, ...]]
    """By the names of other sandboxes, the files that those have changed too."""
    problem: str


def parse_comment(data: wire.Comment) -> Comment:
    return Comment(
        data["id"],
        from_text(data["path"]),
        data["line"],
        data.get("end_line", 0),
        data.get("rev", ""),
        data["text"],
        tuple(data.get("quote", ())),
        parse_time(data["time"]),
    )


def parse_attempt(data: wire.ProjectSandbox) -> Attempt:
    return Attempt(
        data["name"],
        data["parent"],
        data["files"],
        data["lines_added"],
        data["lines_deleted"],
        parse_checkpoint(data["last_step"]) if data["last_step"] else None,
        {
            o["sandbox"]: tuple(map(from_text, o["paths"] or ()))
            for o in data["overlaps"] or ()
        },
        data.get("problem", ""),
    )
