"""What the mount table says of the sandbox that this process is in."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote_plus


class _Label(NamedTuple):
    point: str
    is_run: bool
    store: str


def enclosing_store() -> str:
    """Return the store of the sandbox that holds the working directory.

    Failing that, it is the store of the enclosing "snapfs run", or else "".
    """
    # Reversed, so that the latest of several at one place comes first.
    labels = _labels()[::-1]
    with suppress(OSError):
        cwd = os.getcwd() + "/"
        holding = [label for label in labels if cwd.startswith(label.point + "/")]
        if holding:
            inner = max(holding, key=lambda label: (len(label.point), label.is_run))
            # Anyone can write any label on a mount of their own.
            if inner.is_run or os.stat(inner.store).st_uid == os.geteuid():
                return inner.store
    return next((label.store for label in labels if label.is_run), "")


def _labels() -> list[_Label]:
    try:
        with open("/proc/self/mountinfo", "rb") as table:
            lines = [os.fsdecode(line) for line in table]
    except OSError:
        return []
    labels = []
    for line in lines:
        # id parent device root point options... - type source options
        front, _, back = line.partition(" - ")
        found = re.match(r"(tmpfs snapfs-run|fuse\.snapfs snapfs):[^: ]+:(\S*)", back)
        if found:
            point = _unescape(front.split(" ")[4])
            store = unquote_plus(found[2], errors="surrogateescape")
            labels.append(_Label(point, found[1].startswith("tmpfs"), store))
    return labels


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), field)
