"""Classes as different authors would write them."""

from __future__ import annotations

import abc
import enum
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

print("noise on import")


class Status(enum.Enum):
    ADDED = "added"


@dataclass
class Ref:
    id: str
    path: Path
    state: object
    mine: str


@dataclass
class Change:
    status: Status
    path: Path
    old_path: str | None = None


class Conflict(Exception):
    kind = "conflict"


class Objects:
    def create(self, resource_id, source):
        print("noise", sys.stdin.read())
        os.system("echo noise")
        return Ref("id", Path(source), {"base64": [1]}, "kept")

    def read(self, ref, path):
        return f"{ref.mine} {ref['state']} {os.environ['SNAPFS_PLUGIN_DIR']}"

    def write(self, ref, path, content):
        assert content == b"\x00\xff"
        return Change(Status.ADDED, Path(path))

    def diff(self, ref):
        return SimpleNamespace(changes=[Change(Status.ADDED, Path(p)) for p in "ba"])

    def commit(self, ref):
        return {"changes": []}

    def rollback(self, ref):
        return object()

    def checkpoint(self, ref):
        return None

    def restore_checkpoint(self, ref, checkpoint_id):
        raise eval(checkpoint_id)

    def cleanup(self, ref):
        os.chdir(ref.path)
        try:
            Path("pipe").write_text("started")
            while True:
                pass
        finally:
            Path("tidied").touch()


class OptionalLabel(Objects):
    def checkpoint(self, ref, checkpoint_id="its own"):
        return checkpoint_id


class Partial:
    read = "not a method"

    def create(self): ...
    def write(self): ...
    def diff(self): ...
    def commit(self): ...
    def rollback(self): ...
    def checkpoint(self): ...


class Abstract(Objects, abc.ABC):
    @abc.abstractmethod
    def diff(self, ref): ...


class NeedsArguments(Objects):
    def __init__(self, size): ...
