"""snapfs as a strategy for a runner whose caller names the checkpoints.

Such a runner names snapfs.runner:SnapshotStrategy in its settings. All state is in
the store, so another process needs only a sandbox_id to go on.
"""

from __future__ import annotations

import base64
import hashlib
import os
import posixpath
import subprocess
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from . import wire
from ._client import Client
from ._errors import InvalidError, NotFoundError, SnapfsError, UnsupportedError
from ._sandbox import Sandbox, _bytes
from ._types import StrPath, parse_change, to_text

__all__ = ["DiffEntry", "DiffView", "SandboxRef", "SnapshotStrategy"]

# The fields of a resource that may name its directory or its container, in order.
_PATH_FIELDS = ("original_path", "path", "location")
_CONTAINER_FIELDS = ("container", "container_id")
_CONTAINER = "container:"
# How the tags begin that mark the commits of a container.
_COMMIT_TAG = "runner/commit/"
_MAX_MESSAGE = 200
# A diff asks for contents up to this size. Larger files are read one by one.
_MAX_CONTENT = 1 << 20
# The status with which _READ says that there is no such file.
_MISSING = 44
_READ = f'test -e "$1" || exit {_MISSING}; exec cat "$1"'
_WRITE = 'mkdir -p "$2" && exec cat >"$1"'


@dataclass(frozen=True)
class SandboxRef:
    """Identifies a sandbox. Every method also takes its sandbox_id alone."""

    sandbox_id: str
    plan_id: str = ""
    path: str = ""
    """The directory in which tools work, or "" for a container by itself."""


@dataclass(frozen=True)
class DiffEntry:
    """One changed path, with its contents. A symlink's content is its target."""

    path: str
    operation: str
    """added, modified or deleted."""
    before: bytes | None
    """None where the path is absent, or has no content, as a directory."""
    after: bytes | None


@dataclass(frozen=True)
class DiffView:
    """All that is uncommitted in a sandbox."""

    sandbox_id: str
    entries: list[DiffEntry]


class _NoSuchFileError(NotFoundError, FileNotFoundError):
    """A missing file, as a runner that knows nothing of snapfs would catch it."""


class SnapshotStrategy:
    """The nine methods, for a directory or a container.

    The store and the user's settings are by default those of the command line.
    """

    def __init__(self, client: Client | None = None) -> None:
        self._client = client or Client()

    def create(self, plan_id: str, resource: object) -> SandboxRef:
        """Isolate a resource, which is a path, a mapping or an object."""
        source, environment = _source_of(resource)
        resource_id = str(_field(resource, "resource_id") or plan_id)
        sandbox = Sandbox.create(
            resource_id, source, environment=environment, client=self._client
        )
        if not sandbox.path and not sandbox.source.startswith(_CONTAINER):
            sandbox.cleanup()
            raise UnsupportedError(
                f"{sandbox.source!r} is neither a directory nor a container; "
                "use snapfs.create_sandbox for it"
            )
        return SandboxRef(sandbox.id, str(plan_id), sandbox.path)

    def read(self, ref: object, path: StrPath) -> bytes:
        """Return a file's present content, or raise FileNotFoundError."""
        return _read(self._open(ref), path)

    def write(self, ref: object, path: StrPath, content: bytes | str) -> DiffEntry:
        """Replace or make a file."""
        sandbox, after = self._open(ref), _bytes(content)
        before = None
        with suppress(_NoSuchFileError):
            before = _read(sandbox, path)
        if sandbox.path:
            written = sandbox.write(path, after).path
        else:
            written = _from_root(path)
            _shell(sandbox, _WRITE, written, posixpath.dirname(written), data=after)
        operation = "added" if before is None else "modified"
        return DiffEntry(written, operation, before, after)

    def diff(self, ref: object) -> DiffView:
        """List all that is uncommitted. A rename is a deletion and an addition."""
        sandbox = self._open(ref)
        entries = _entries(sandbox, _base(sandbox))
        return DiffView(sandbox.id, sorted(entries, key=lambda entry: entry.path))

    def checkpoint(self, ref: object, checkpoint_id: str) -> None:
        """Save the present state under any name. A repeated name moves to it."""
        shown = str(checkpoint_id)[:_MAX_MESSAGE].encode(errors="backslashreplace")
        _save(self._open(ref), _tag_prefix(checkpoint_id), shown.decode())

    def restore_checkpoint(self, ref: object, checkpoint_id: str) -> None:
        """Put back the state that was last saved under that name."""
        sandbox = self._open(ref)
        number = _newest(sandbox, _tag_prefix(checkpoint_id))
        if number is None:
            raise NotFoundError(
                f"the sandbox {sandbox.name} has no checkpoint {checkpoint_id!r}; "
                f'"snapfs log -s {sandbox.name}" lists those that it has'
            )
        sandbox.restore_checkpoint(number)

    def commit(self, ref: object) -> None:
        """Merge the changes into the source: all, or with ConflictError none."""
        sandbox = self._open(ref)
        if sandbox.path:
            sandbox.commit()
            return
        # A container's changes are in place already, and now become its base.
        _save(sandbox, _COMMIT_TAG, "commit")

    def rollback(self, ref: object) -> None:
        """Drop all that is uncommitted."""
        sandbox = self._open(ref)
        sandbox.restore_checkpoint(_base(sandbox))

    def cleanup(self, ref: object) -> None:
        """Remove the sandbox if it still exists. A container stays as it is."""
        with suppress(NotFoundError):
            self._client._api.remove({"sandbox": _sandbox_id(ref), "force": True})

    def _open(self, ref: object) -> Sandbox:
        return Sandbox.open(_sandbox_id(ref), client=self._client)


def _field(value: object, *names: str) -> Any:
    """Return the first of these keys or attributes that is set, or None."""
    for name in names:
        if isinstance(value, Mapping):
            found = value.get(name)
        else:
            found = getattr(value, name, None)
        if found:
            return found
    return None


def _sandbox_id(ref: object) -> str:
    found = ref if isinstance(ref, str) else _field(ref, "sandbox_id")
    if not found:
        raise InvalidError("the ref has no sandbox_id; give one that create returned")
    return str(found)


def _source_of(resource: object) -> tuple[str, str]:
    """Return what is to be isolated, and where its commands run if that is given."""
    if resource and isinstance(resource, (str, bytes, os.PathLike)):
        return os.fsdecode(resource), ""
    path = _field(resource, *_PATH_FIELDS)
    container = _field(resource, *_CONTAINER_FIELDS)
    environment = f"{_CONTAINER}{container}" if container else ""
    if path:
        return os.fsdecode(path), environment
    if container:
        return environment, ""
    raise InvalidError(
        f"the resource, a {type(resource).__name__}, names no directory or container; "
        f"give a path, or one of {', '.join(_PATH_FIELDS + _CONTAINER_FIELDS)}"
    )


def _tag_prefix(checkpoint_id: str) -> str:
    """Return how the tags of a name begin. A hash makes any name fit for a tag."""
    digest = hashlib.sha256(str(checkpoint_id).encode(errors="surrogatepass"))
    return f"runner/{digest.hexdigest()[:32]}/"


def _save(sandbox: Sandbox, prefix: str, message: str) -> None:
    # A tag never moves, so each use of a name gets one with an ending of its own.
    sandbox.checkpoint(message, tags=[prefix + uuid.uuid4().hex[:12]])


def _newest(sandbox: Sandbox, prefix: str) -> int | None:
    """Return the number of the newest checkpoint with a tag that begins so."""
    for checkpoint in reversed(sandbox.log()):
        if any(tag.startswith(prefix) for tag in checkpoint.tags):
            return checkpoint.number
    return None


def _base(sandbox: Sandbox) -> str:
    """Return the revision from which changes count as uncommitted."""
    committed = None if sandbox.path else _newest(sandbox, _COMMIT_TAG)
    return "base" if committed is None else str(committed)


def _read(sandbox: Sandbox, path: StrPath) -> bytes:
    if not sandbox.path:
        return _shell(sandbox, _READ, _from_root(path))
    try:
        return sandbox.read(path)
    except NotFoundError as error:
        raise _NoSuchFileError(str(error)) from None


def _from_root(path: StrPath) -> str:
    return posixpath.normpath(posixpath.join("/", path))


def _shell(
    sandbox: Sandbox, script: str, path: str, *more: str, data: bytes = b""
) -> bytes:
    """Run a script on a file of a container, since the store has only changed ones."""
    flags = [f"--sandbox={sandbox.id}", "--no-step"]
    script_and_arguments = ["sh", "-c", script, "sh", path, *more]
    command = sandbox._client._command("run", *flags, "--", *script_and_arguments)
    done = subprocess.run(command, cwd=os.sep, input=data, capture_output=True)
    if done.returncode == _MISSING:
        raise _NoSuchFileError(f"there is no file {path!r} in {sandbox.source}")
    if done.returncode != 0:
        said = done.stderr.decode(errors="replace").strip()
        raise SnapfsError(f"cannot use {path!r} in {sandbox.source}: {said}")
    return done.stdout


def _changes(
    sandbox: Sandbox, base: str, max_content: int, path: str | None = None
) -> list[wire.Change]:
    request: wire.DiffRequest = {
        "from": base,
        "sides": True,
        "max_content": max_content,
    }
    if path is not None:
        request["paths"] = [to_text(path)]
    return sandbox._api.diff(request)["changes"] or []


def _entries(sandbox: Sandbox, base: str) -> Iterator[DiffEntry]:
    for data in _changes(sandbox, base, _MAX_CONTENT):
        change, sides = parse_change(data), data["sides"]
        old_path = change.old_path or change.path
        before = _content(sandbox, base, old_path, sides, "old")
        after = _content(sandbox, base, change.path, sides, "new")
        if change.status == "renamed":
            yield DiffEntry(old_path, "deleted", before, None)
            yield DiffEntry(change.path, "added", None, after)
        elif change.status == "type_changed":
            yield DiffEntry(change.path, "modified", before, after)
        else:
            yield DiffEntry(change.path, change.status, before, after)


def _content(
    sandbox: Sandbox,
    base: str,
    path: str,
    sides: wire.Sides,
    which: Literal["old", "new"],
) -> bytes | None:
    """Return the old or the new content, and fetch it if the diff had no room."""
    side = sides[which]
    if side.get("type") not in ("file", "symlink"):
        return None
    if "content" in side or not side.get("size"):
        return base64.b64decode(side.get("content", ""))
    if side["type"] == "file":
        return sandbox.read(path, base if which == "old" else None)
    # Reading would follow the symlink. A diff of its path alone has room for it.
    alone = _changes(sandbox, base, side["size"], path)
    links = (c["sides"][which] for c in alone if parse_change(c).path == path)
    return b"".join(base64.b64decode(link.get("content", "")) for link in links)
