"""Blame, and the commands that the program snapfs runs in throw-away copies."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import wire
from ._client import Client
from ._errors import ConflictError, InvalidError, SnapfsError
from ._types import Checkpoint, from_text, parse_checkpoint

_ERRORS: dict[int, type[SnapfsError]] = {2: InvalidError, 3: ConflictError}


@dataclass(frozen=True)
class BlamedLine:
    """One line of a file, counted from 1 and without its newline."""

    line: int
    text: str
    checkpoint: Checkpoint | None
    """The one that last changed it; None for an edit that none holds yet."""
    old_path: str = ""
    """The file's name at that checkpoint, if it was another."""
    or_earlier: bool = False
    """The versions before that checkpoint were given up."""


@dataclass(frozen=True)
class TrialResult:
    """How a command ended in a throw-away copy."""

    exit_code: int
    stdout: bytes
    stderr: bytes
    timed_out: bool


def parse_blame(data: wire.Blame) -> list[BlamedLine]:
    checkpoints: dict[int | None, Checkpoint] = {
        c["number"]: parse_checkpoint(c) for c in data["checkpoints"] or ()
    }
    return [
        BlamedLine(
            line["line"],
            from_text(line["text"]),
            checkpoints.get(line["checkpoint"]),
            from_text(line.get("old_path", "")),
            line.get("or_earlier", False),
        )
        for line in data["lines"] or ()
    ]


@dataclass(frozen=True)
class Trial:
    """Where and how a command runs in throw-away copies of one sandbox."""

    client: Client
    sandbox: str
    environment: str
    env: Mapping[str, str] | None
    timeout: float | None

    def run_at(self, rev: str, argv: list[str]) -> TrialResult:
        with tempfile.NamedTemporaryFile(prefix="snapfs-trial-") as file:
            flags = [f"--at={rev}", f"--result={file.name}"]
            done = self._start("run", *flags, "--", *argv)
            written = file.read()
        if not written:
            raise SnapfsError(_complaint(done))
        ended = json.loads(written)
        output = done.stdout, done.stderr
        return TrialResult(ended["exit_code"], *output, ended["timed_out"])

    def ask(self, command: str, *arguments: str) -> Any:
        """Run a command of snapfs, and return its JSON."""
        done = self._start(command, "--json", *arguments)
        if done.returncode != 0:
            raise _ERRORS.get(done.returncode, SnapfsError)(_complaint(done))
        return json.loads(done.stdout)

    def _start(self, command: str, *rest: str) -> subprocess.CompletedProcess[bytes]:
        flags = [f"--sandbox={self.sandbox}", f"--in={self.environment}"]
        # By name alone, so that no value shows in the list of processes.
        flags += [f"--env={name}" for name in self.env or ()]
        if self.timeout is not None:
            flags.append(f"--timeout={self.timeout:f}s")
        return subprocess.run(
            self.client._command(command, *flags, *rest),
            cwd=os.sep,  # From outside, paths start at the sandbox's root.
            env={**os.environ, **(self.env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    said = done.stderr.decode(errors="replace").strip()
    return said or f"snapfs ended with status {done.returncode}"


def commit_flags(request: wire.CommitRequest) -> list[str]:
    """Spell the request of a commit as a command line."""
    if request["paths"] == [] or request.get("hunks") == []:
        raise InvalidError("a list is empty; to commit everything, leave it out")
    flags = ["--dry-run"] * request["dry_run"] + ["--force"] * request["force"]
    flags += [f"--hunk={hunk}" for hunk in request.get("hunks") or ()]
    texts = {
        "branch": request.get("branch"),
        "message": request.get("message"),
        "plan": request.get("plan"),
    }
    for name, value in texts.items():
        if value is not None:
            flags.append(f"--{name}={from_text(value)}")
    return [*flags, "--", *(from_text(path) for path in request["paths"] or ())]
