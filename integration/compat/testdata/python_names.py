"""Usage: python_names.py RELEASED TODAY

Print what a program could use of the package in the first directory, and cannot
use of the one in the second. Exit with 1 if there is any such thing.
"""

from __future__ import annotations

import importlib.util
import inspect
import re
import sys
from collections.abc import Iterator
from inspect import Parameter
from typing import Any

BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
BY_NAME = (Parameter.KEYWORD_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
# These special methods may come from a decorator, and are no part of the API.
INCIDENTAL = ("__post_init__", "__annotate__", "__annotate_func__")


def load(name: str, directory: str) -> Any:
    spec = importlib.util.spec_from_file_location(name, f"{directory}/__init__.py")
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def members(cls: type, package: str) -> dict[str, Any]:
    """Return a class's public members. An attribute of its instances is None."""
    found: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        if not base.__module__.startswith(package):
            continue
        assigned = re.findall(r"self\.(\w+)(?:: [^=\n]+)? = ", inspect.getsource(base))
        for name in [*assigned, *getattr(base, "__annotations__", ()), *vars(base)]:
            value = getattr(cls, name, None)
            special = name.endswith("__") and inspect.isfunction(value)
            if not name.startswith("_") or special and name not in INCIDENTAL:
                found[name] = value
    return found


def compare_calls(name: str, old: Any, new: Any) -> Iterator[str]:
    """Yield the ways to call old that do not mean the same to new."""
    before = inspect.signature(old).parameters
    after = inspect.signature(new).parameters
    positions = [p for p in after.values() if p.kind in BY_POSITION]
    kept = set()
    for position, was in enumerate(before.values()):
        if was.kind in VARIADIC:
            now = next((p for p in after.values() if p.kind == was.kind), None)
        elif was.kind == Parameter.POSITIONAL_ONLY:
            now = positions[position] if position < len(positions) else None
        else:
            now = after.get(was.name)
        if now is None or was.kind in BY_NAME and now.kind not in BY_NAME:
            yield f"{name} has lost the parameter {was.name}"
            continue
        kept.add(now.name)
        if was.kind in BY_POSITION and positions[position : position + 1] != [now]:
            yield f"{name} takes {was.name} at another position"
        if was.kind == Parameter.VAR_POSITIONAL and len(positions) != position:
            yield f"{name} takes *{was.name} at another position"
        if was.default is not was.empty and repr(was.default) != repr(now.default):
            yield f"{name} has lost the default {was.name}={was.default!r}"
    for now in after.values():
        required = now.default is now.empty and now.kind not in VARIADIC
        if required and now.name not in kept:
            yield f"{name} has the new parameter {now.name}, which needs a default"


def compare(name: str, old: Any, new: Any) -> Iterator[str]:
    if inspect.isclass(old) and inspect.isclass(new):
        bases = [base.__name__ for base in new.__mro__]
        for base in old.__mro__[1:]:
            if base.__name__ not in bases and not base.__name__.startswith("_"):
                yield f"{name} is no longer a {base.__name__}"
        yield from compare_all(name, members(old, "released"), members(new, "today"))
    elif callable(old) and callable(new):
        yield from compare_calls(name, old, new)
    elif callable(old) != callable(new):
        yield f"{name} has changed between a function and a value"


def compare_all(owner: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for name, value in old.items():
        if name in new:
            yield from compare(f"{owner}.{name}", value, new[name])
        else:
            yield f"{owner}.{name} is gone"


def exports(package: Any) -> dict[str, Any]:
    return {name: getattr(package, name) for name in package.__all__}


def main() -> None:
    released = exports(load("released", sys.argv[1]))
    today = exports(load("today", sys.argv[2]))
    assert released, "the release exports nothing, so nothing would be checked"
    breaks = list(compare_all("snapfs", released, today))
    if breaks:
        sys.exit("\n" + "\n".join(breaks))


main()
