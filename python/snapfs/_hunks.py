"""The parts of a change that can be committed or dropped on their own."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from . import wire
from ._types import from_text, parse_change


@dataclass(frozen=True)
class Hunk:
    """A part of a change. Its id goes stale when its own lines change."""

    id: str
    path: str
    kind: str
    """lines, file (all of one), rename or mode."""
    patch: bytes
    """A whole patch of this hunk alone, or empty if no patch can hold it."""
    old_start: int
    old_lines: int
    new_start: int
    new_lines: int
    parts: tuple[Hunk, ...]
    """A hunk for each run of changed lines, if there are several."""


def parse_hunks(diff: wire.Diff) -> list[Hunk]:
    return [
        _parse_hunk(parse_change(change).path, hunk)
        for change in diff["changes"] or ()
        for hunk in change.get("hunks", ())
    ]


def _parse_hunk(path: str, data: wire.Hunk) -> Hunk:
    return Hunk(
        id=data["id"],
        path=path,
        kind=data["kind"],
        patch=os.fsencode(from_text(data["patch"])),
        old_start=data["old_start"],
        old_lines=data["old_lines"],
        new_start=data["new_start"],
        new_lines=data["new_lines"],
        parts=tuple(_parse_hunk(path, part) for part in data.get("parts", ())),
    )


def hunk_ids(hunks: Sequence[Hunk | str]) -> list[str]:
    if isinstance(hunks, str):
        raise TypeError(f"give a list of hunks, not the string {hunks!r}")
    return [hunk.id if isinstance(hunk, Hunk) else hunk for hunk in hunks]
