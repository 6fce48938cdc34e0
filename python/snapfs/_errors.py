"""An exception for each kind of failure."""

from __future__ import annotations

from . import wire
from ._types import Conflict, parse_conflicts


class SnapfsError(Exception):
    """A failure of snapfs. Its text names the cause and the way out."""


class InvalidError(SnapfsError):
    """The request makes no sense, as a path that leads out of the sandbox."""


class NotFoundError(SnapfsError):
    """There is no such source, strategy, sandbox, revision or path."""


class ExistsError(SnapfsError):
    """The name, tag or directory is taken."""


class ConflictError(SnapfsError):
    """Both sides changed something. Nothing was changed."""

    conflicts: tuple[Conflict, ...] = ()


class NeedsForceError(SnapfsError):
    """The call could lose something, and was not forced."""


class BusyError(SnapfsError):
    """A step is running in the sandbox."""


class UnavailableError(SnapfsError):
    """The machine lacks something, or the store's owner cannot be reached."""


class UnsupportedError(SnapfsError):
    """The sandbox's strategy cannot do it."""


class LostError(SnapfsError):
    """The sandbox's uncommitted state is gone, as a transaction's can be."""


class DamagedError(SnapfsError):
    """The store fails its checks."""


class NoSpaceError(SnapfsError):
    """The disk, or the sandbox's allowance, is full."""


_KINDS: dict[wire.Kind, type[SnapfsError]] = {
    "invalid": InvalidError,
    "not_found": NotFoundError,
    "exists": ExistsError,
    "conflict": ConflictError,
    "needs_force": NeedsForceError,
    "busy": BusyError,
    "unavailable": UnavailableError,
    "closed": UnavailableError,
    "unsupported": UnsupportedError,
    "lost": LostError,
    "damaged": DamagedError,
    "no_space": NoSpaceError,
}


def parse_error(data: wire.Error) -> SnapfsError:
    error = _KINDS.get(data["kind"], SnapfsError)(data["message"])
    if isinstance(error, ConflictError):
        error.conflicts = parse_conflicts(data)
    return error
