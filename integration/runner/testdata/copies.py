"""A strategy written to the runner protocol, by someone who knows nothing of snapfs."""

import enum
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace


class Operation(enum.Enum):
    ADDED = "added"
    MODIFIED = "modified"
    DELETED = "deleted"


@dataclass
class Ref:
    sandbox_id: str
    home: Path
    original: Path

    def place(self, name):
        return self.home / name


@dataclass
class RefWithPath(Ref):
    sandbox_path: Path


def entry(path, before, after):
    operation = Operation.MODIFIED
    if before is None:
        operation = Operation.ADDED
    if after is None:
        operation = Operation.DELETED
    return SimpleNamespace(path=path, operation=operation, before=before, after=after)


def files(top):
    found = (path for path in top.rglob("*") if path.is_file())
    return {str(path.relative_to(top)): path.read_bytes() for path in found}


def copy(origin, target):
    target.mkdir(exist_ok=True)
    for path in files(target):
        (target / path).unlink()
    shutil.copytree(origin, target, dirs_exist_ok=True)


class Hidden:
    """Its ref does not say where the files are."""

    def create(self, plan_id, resource):
        assert Path(resource) == Path(resource["original_path"])
        ref = Ref(plan_id, Path(tempfile.mkdtemp()), Path(resource.original_path))
        copy(ref.original, ref.place("base"))
        copy(ref.original, ref.place("work"))
        return ref

    def read(self, ref, path):
        return (ref.place("work") / path).read_bytes()

    def write(self, ref, path, content):
        before = files(ref.place("work")).get(path)
        (ref.place("work") / path).write_bytes(content)
        return entry(path, before, content)

    def diff(self, ref):
        old, new = files(ref.place("base")), files(ref.place("work"))
        changed = [path for path in {*old, *new} if old.get(path) != new.get(path)]
        entries = [entry(path, old.get(path), new.get(path)) for path in changed]
        return SimpleNamespace(sandbox_id=ref.sandbox_id, entries=entries)

    def checkpoint(self, ref, checkpoint_id):
        shutil.copytree(ref.place("work"), ref.place(checkpoint_id))

    def restore_checkpoint(self, ref, checkpoint_id):
        copy(ref.place(checkpoint_id), ref.place("work"))

    def commit(self, ref):
        copy(ref.place("work"), ref.original)
        copy(ref.place("work"), ref.place("base"))

    def rollback(self, ref):
        copy(ref.place("base"), ref.place("work"))

    def cleanup(self, ref):
        shutil.rmtree(ref.home)


class Visible(Hidden):
    def create(self, plan_id, resource):
        ref = super().create(plan_id, resource)
        return RefWithPath(**vars(ref), sandbox_path=ref.place("work"))


class Unsavable(Hidden):
    def create(self, plan_id, resource):
        ref = super().create(plan_id, resource)
        ref.callback = lambda: None
        return ref
