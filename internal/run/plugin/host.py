"""Serves a Python class as a snapfs strategy. Arguments: MODULE CLASS DIRECTORY."""

from __future__ import annotations

import base64
import dataclasses
import enum
import errno
import importlib
import importlib.util
import inspect
import json
import os
import pickle
import signal
import sys
import traceback
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

# Each method's parameters, in order.
METHODS = {
    "create": ("resource_id", "source"),
    "read": ("ref", "path"),
    "write": ("ref", "path", "content"),
    "diff": ("ref",),
    "commit": ("ref",),
    "rollback": ("ref",),
    "checkpoint": ("ref",),
    "restore_checkpoint": ("ref", "id"),
    "cleanup": ("ref",),
}
REF = ("id", "resource_id", "source", "path", "state")
CHANGE = ("status", "path", "old_path", "location", "ignored", "statement", "rows")
# Where a ref's other keys wait, in its state, to be handed back.
EXTRAS = "python:extras"
KINDS = (
    (FileNotFoundError, "not_found"),
    (FileExistsError, "exists"),
    (IsADirectoryError, "invalid"),
    (NotADirectoryError, "invalid"),
    (ValueError, "invalid"),
    (NotImplementedError, "unsupported"),
    (ImportError, "unavailable"),
)


class Ref(dict[str, Any]):
    """A dict whose keys can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Resource(Ref):
    """A source for a runner's class, which may take it as a mapping, object or path."""

    def __fspath__(self) -> str:
        return str(self["original_path"])

    __str__ = __fspath__


class RunnerAdapter:
    """Gives snapfs's nine methods to a class that was written to the runner protocol.

    The class gets its own ref back. That is pickled into the state of snapfs's ref,
    so that another process can go on.
    """

    def __init__(self, instance: Any) -> None:
        self.instance = instance
        # The refs in use, by their pickles, since the class may change its own.
        self.refs: dict[str, Any] = {}

    def call(self, method: str, ref: Ref, *args: Any) -> Any:
        state = ref["state"]
        if state not in self.refs:
            self.refs[state] = pickle.loads(base64.b64decode(state))
        return invoke(self.instance, method, self.refs[state], *args)

    def create(self, resource_id: str, source: str) -> dict[str, Any]:
        resource = Resource(
            resource_id=resource_id, original_path=source, path=source, location=source
        )
        # Each sandbox is a plan of its own, since a class may name things after it.
        own = invoke(self.instance, "create", uuid.uuid4().hex, resource)
        sandbox_id = record(own, ("sandbox_id",))["sandbox_id"]
        try:
            state = base64.b64encode(pickle.dumps(own, protocol=4)).decode()
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            invoke(self.instance, "cleanup", own)
            raise ValueError(
                f"its ref cannot be pickled, so no later process could use it: {error}"
            ) from error
        self.refs[state] = own
        path = field(own, "sandbox_path") or field(own, "path")
        return {"id": str(sandbox_id), "path": path, "state": state}

    def read(self, ref: Ref, path: str) -> Any:
        return self.call("read", ref, path)

    def write(self, ref: Ref, path: str, content: bytes) -> dict[str, Any]:
        return self.change(self.call("write", ref, path, content))

    def diff(self, ref: Ref) -> list[dict[str, Any]]:
        view = record(self.call("diff", ref), ("entries",))
        return [self.change(entry) for entry in view["entries"]]

    def commit(self, ref: Ref) -> list[dict[str, Any]]:
        changes = self.diff(ref)
        self.call("commit", ref)
        return changes

    def rollback(self, ref: Ref) -> None:
        self.call("rollback", ref)

    def checkpoint(self, ref: Ref) -> str:
        checkpoint_id = uuid.uuid4().hex
        self.call("checkpoint", ref, checkpoint_id)
        return checkpoint_id

    def restore_checkpoint(self, ref: Ref, checkpoint_id: str) -> None:
        self.call("restore_checkpoint", ref, checkpoint_id)

    def cleanup(self, ref: Ref) -> None:
        self.call("cleanup", ref)
        del self.refs[ref["state"]]

    @staticmethod
    def change(entry: Any) -> dict[str, Any]:
        found = record(entry, ("operation", "path"))
        return {"status": found.get("operation"), "path": field(entry, "path")}


def caller_names_checkpoints(instance: Any) -> bool:
    """Tell the runner protocol by its checkpoint, which cannot do without an id."""
    return accepts(instance.checkpoint, 2) and not accepts(instance.checkpoint, 1)


def accepts(method: Any, count: int) -> bool:
    """Report whether a method is known to take that many arguments by position."""
    try:
        # A decorator's own parameters count, unless it passes on whatever it gets.
        signature = inspect.signature(method, follow_wrapped=False)
        if any(p.kind == p.VAR_POSITIONAL for p in signature.parameters.values()):
            signature = inspect.signature(method)
        signature.bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True


def invoke(instance: Any, method: str, *args: Any) -> Any:
    """Call a method, which must not be async."""
    value = getattr(instance, method)(*args)
    if inspect.isawaitable(value):
        raise TypeError(f"{method} must be an ordinary method, not an async one")
    return value


def load(module_name: str, class_name: str, directory: str) -> Any:
    """Return the class, from a .py file, a package's directory or a module."""
    if directory:
        sys.path.append(directory)
    if os.path.isabs(module_name):
        parent, name = os.path.split(module_name)
        sys.path.append(parent)
        if os.path.isdir(module_name):
            module_name = os.path.join(module_name, "__init__.py")
        name = name.removesuffix(".py")
        # A plugin called copy.py must not take the standard module's place.
        taken = importlib.util.find_spec(name) if name.isidentifier() else None
        if taken is None or taken.origin != module_name:
            name = "snapfs_plugin"
        spec = importlib.util.spec_from_file_location(name, module_name)
        if spec is None or spec.loader is None:
            raise ImportError(f"cannot load {module_name}")
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(module_name)
    found: Any = module
    for part in class_name.split("."):
        if not hasattr(found, part):
            classes = [k for k, v in vars(found).items() if inspect.isclass(v)]
            raise ImportError(
                f"{module_name} has no class {class_name}; "
                f"it has: {', '.join(classes) or 'none'}"
            )
        found = getattr(found, part)
    return found


def plain(value: Any) -> Any:
    """Turn what json cannot encode into something that it can."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


def field(value: Any, key: str) -> Any:
    """Return a mapping's key or an object's attribute, or None."""
    return value.get(key) if isinstance(value, Mapping) else getattr(value, key, None)


def record(value: Any, keys: tuple[str, ...]) -> dict[str, Any]:
    """Take the keys from a mapping or an object, with paths made safe for JSON."""
    result = {}
    for key in keys:
        item = field(value, key)
        if key in ("path", "old_path", "source") and isinstance(
            item, (str, bytes, os.PathLike)
        ):
            raw = os.fsencode(item)
            try:
                item = raw.decode()
            except UnicodeDecodeError:
                item = {"base64": base64.b64encode(raw).decode()}
        if item is not None:
            result[key] = item
    if not result:
        raise TypeError(
            f"expected a dict or an object with {keys[0]}, not {value!r:.100}"
        )
    return result


def argument(key: str, value: Any) -> Any:
    """Turn a parameter into what the class expects."""
    if key == "content":
        return base64.b64decode(value)
    if key == "ref":
        ref = Ref({k: argument(k, value.get(k)) for k in REF})
        if isinstance(ref["state"], dict) and EXTRAS in ref["state"]:
            ref.update(ref["state"][EXTRAS], state=ref["state"]["state"])
        return ref
    if key != "state" and isinstance(value, dict):
        return os.fsdecode(base64.b64decode(value["base64"]))
    return value


def result(method: str, value: Any) -> Any:
    """Turn what a method returned into the protocol's result."""
    if method == "create":
        ref = record(value, REF)
        if dataclasses.is_dataclass(value):
            value = plain(value)
        if isinstance(value, Mapping):
            extras = {k: v for k, v in value.items() if k not in REF}
            if extras:
                ref["state"] = {EXTRAS: extras, "state": ref.get("state")}
        return ref
    if method == "read":
        content = value.encode() if isinstance(value, str) else value
        return {"content": base64.b64encode(content).decode()}
    if method == "write":
        return record(value, CHANGE)
    if method in ("diff", "commit"):
        if isinstance(value, Mapping) or hasattr(value, "changes"):
            value = record(value, ("changes",))["changes"]
        if not isinstance(value, Iterable) or isinstance(value, (str, bytes, Mapping)):
            raise TypeError(f"expected a list of changes, not {value!r:.100}")
        return {"changes": [record(change, CHANGE) for change in value]}
    if method == "checkpoint":
        return {"id": value} if isinstance(value, str) else record(value, ("id",))
    return None


def failure(error: Exception) -> dict[str, Any]:
    """Describe an exception as the protocol's error."""
    kind = getattr(error, "kind", None)
    if not isinstance(kind, str):
        kind = next((k for cls, k in KINDS if isinstance(error, cls)), "failed")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        kind = "no_space"
    message = str(error) or type(error).__name__
    if kind == "failed":
        # It is likely a bug, so its author needs to know where.
        message = f"{type(error).__name__}: {error}"
        frames = traceback.extract_tb(error.__traceback__)
        for frame in [f for f in frames if not f.filename.startswith("<")][-3:]:
            message += f"\nat {frame.filename}, line {frame.lineno}, in {frame.name}"
    return {"code": 1, "message": message, "data": {"kind": kind}}


class Host:
    """Answers requests with one instance of the class."""

    instance: Any = None

    def initialize(self) -> dict[str, Any]:
        cls = load(*sys.argv[1:])
        # An abstract class cannot be made, but can still be told what it lacks.
        self.instance = cls if inspect.isabstract(cls) else cls()
        found = {name: getattr(self.instance, name, None) for name in METHODS}
        present = [
            name
            for name, method in found.items()
            if callable(method) and not getattr(method, "__isabstractmethod__", False)
        ]
        if self.instance is cls and len(present) == len(METHODS):
            cls()
        if len(present) == len(METHODS) and caller_names_checkpoints(self.instance):
            self.instance = RunnerAdapter(self.instance)
        return {"protocol": 1, "methods": present}

    def call(self, method: str, params: dict[str, Any]) -> Any:
        if method == "initialize":
            return self.initialize()
        args = [argument(key, params[key]) for key in METHODS[method]]
        return result(method, invoke(self.instance, method, *args))

    def answer(self, request: dict[str, Any]) -> str:
        head = {"jsonrpc": "2.0", "id": request["id"]}
        try:
            value = self.call(request["method"], request["params"])
            return json.dumps({**head, "result": value}, default=plain, allow_nan=False)
        except Exception as error:  # noqa: BLE001 - whatever it is fails this call alone
            return json.dumps({**head, "error": failure(error)})


def main() -> None:
    # The protocol moves to private descriptors, out of reach of print(), input()
    # and child processes.
    requests, responses = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if "" in sys.path:
        sys.path.remove("")
    # Unwinding lets a method that is stopped half way take its changes back.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    host = Host()
    for line in requests:
        responses.write(host.answer(json.loads(line)).encode() + b"\n")
        responses.flush()


if __name__ == "__main__":
    main()
