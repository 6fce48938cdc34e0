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
import signal
import sys
import traceback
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


def record(value: Any, keys: tuple[str, ...]) -> dict[str, Any]:
    """Take the keys from a mapping or an object, with paths made safe for JSON."""
    result = {}
    for key in keys:
        item = (
            value.get(key) if isinstance(value, Mapping) else getattr(value, key, None)
        )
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
        return {"protocol": 1, "methods": present}

    def call(self, method: str, params: dict[str, Any]) -> Any:
        if method == "initialize":
            return self.initialize()
        args = [argument(key, params[key]) for key in METHODS[method]]
        value = getattr(self.instance, method)(*args)
        if inspect.isawaitable(value):
            raise TypeError(f"{method} must be an ordinary method, not an async one")
        return result(method, value)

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
