"""A runner that knows the runner protocol, and nothing of snapfs.

It loads the strategy that $STRATEGY names, does one thing and exits. All that it
keeps between runs is the sandbox's id, in the file $STATE.
"""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

METHODS = "create read write diff checkpoint restore_checkpoint commit rollback cleanup"


def load(setting):
    module, _, name = setting.partition(":")
    strategy = getattr(importlib.import_module(module), name)()
    for method in METHODS.split():
        assert callable(getattr(strategy, method)), method
    return strategy


def show(entry):
    print(entry.operation, entry.path, entry.before, entry.after)


def main(verb, *args):
    strategy, state = load(os.environ["STRATEGY"]), Path(os.environ["STATE"])
    if verb == "create":
        resource = SimpleNamespace(**json.loads(args[0]))
        state.write_text(strategy.create("plan-1", resource).sandbox_id)
        return
    ref = SimpleNamespace(sandbox_id=state.read_text())
    if verb == "tool":
        # The runner's settings say how a shell is started for a sandbox.
        shell = os.environ["TOOL_SHELL"].format(ref.sandbox_id).split()
        subprocess.run([*shell, args[1]], check=True)
        assert strategy.checkpoint(ref, args[0]) is None
    elif verb == "read":
        sys.stdout.buffer.write(strategy.read(ref, args[0]))
    elif verb == "write":
        show(strategy.write(ref, args[0], args[1].encode()))
    elif verb == "diff":
        view = strategy.diff(ref)
        assert view.sandbox_id == ref.sandbox_id
        for entry in view.entries:
            show(entry)
    else:
        assert getattr(strategy, verb)(ref, *args) is None


main(*sys.argv[1:])
