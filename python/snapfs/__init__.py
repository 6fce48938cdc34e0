"""Sandboxes in which every tool call is recorded and can be taken back.

This is a client of a store's owner, and needs the snapfs program on PATH:

    sandbox = snapfs.create_sandbox("shop", "/srv/shop", "snapshot")
    result = sandbox.run(["npm", "install"])
    print([change.path for change in result.changes])
    sandbox.rollback()
"""

from ._client import Client
from ._errors import (
    BusyError,
    ConflictError,
    DamagedError,
    ExistsError,
    InvalidError,
    LostError,
    NeedsForceError,
    NoSpaceError,
    NotFoundError,
    SnapfsError,
    UnavailableError,
    UnsupportedError,
)
from ._events import Event, events
from ._hunks import Hunk
from ._notes import Attempt, Comment, Marks
from ._remote import Remote, RemoteSandbox, Transfer
from ._reports import Checked, Collected, Environment, Problem, Rows, Status
from ._sandbox import Sandbox, create_sandbox
from ._trials import BlamedLine, TrialResult
from ._types import (
    Branch,
    Change,
    Checkpoint,
    Conflict,
    DiffView,
    Outcome,
    RunResult,
    Step,
    Turn,
)

__all__ = [
    "Attempt",
    "BlamedLine",
    "Branch",
    "BusyError",
    "Change",
    "Checked",
    "Checkpoint",
    "Client",
    "Collected",
    "Comment",
    "Conflict",
    "ConflictError",
    "DamagedError",
    "DiffView",
    "Environment",
    "Event",
    "ExistsError",
    "Hunk",
    "InvalidError",
    "LostError",
    "Marks",
    "NeedsForceError",
    "NoSpaceError",
    "NotFoundError",
    "Outcome",
    "Problem",
    "Remote",
    "RemoteSandbox",
    "Rows",
    "RunResult",
    "Sandbox",
    "SnapfsError",
    "Status",
    "Step",
    "Transfer",
    "TrialResult",
    "Turn",
    "UnavailableError",
    "UnsupportedError",
    "create_sandbox",
    "events",
]
