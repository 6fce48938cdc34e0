"""The stream of a store's events."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ._client import Client

_WAIT_MS = 60_000


@dataclass(frozen=True)
class Event:
    """Something has changed. Other calls say what it is now."""

    cursor: str
    """The place just after this event, from which events can resume."""
    kind: str
    """reset, created, removed, checkpoint, files, comments, tag or marks."""
    sandbox: str = ""
    sandbox_id: str = ""
    checkpoint: int = 0
    """The one that was added or tagged, and otherwise the sandbox's newest."""


def events(
    after: str = "",
    *,
    sandbox: str = "",
    follow: bool = True,
    client: Client | None = None,
) -> Iterator[Event]:
    """Yield the events after a cursor: all, or those of one sandbox.

    A reset says that earlier events are not known, so that all must be read again.
    It is the first without a cursor, and comes after a restart of the daemon, which
    a follower starts again if need be. Without follow, this waits for nothing.
    """
    client = client or Client()
    while True:
        wait_ms = _WAIT_MS if follow else 0
        got = client._api.events(
            {"after": after, "sandbox": sandbox, "wait_ms": wait_ms}
        )
        after = got["cursor"]
        if got["reset"]:
            yield Event(after, "reset")
        for e in got["events"] or ():
            yield Event(
                e["cursor"], e["kind"], e["sandbox"], e["sandbox_id"], e["checkpoint"]
            )
        if not follow:
            return
