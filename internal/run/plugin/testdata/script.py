#!/usr/bin/env python3
"""An executable plugin that runs, as Python, whatever it is given as a ref's id."""

# ruff: noqa: F401, S102 - the code that it is given uses os

import json
import os
import subprocess
import sys
import time

NINE = "create read write diff commit rollback checkpoint restore_checkpoint cleanup"


def answer(**fields):
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **fields}), flush=True)


def change(**fields):
    answer(result={"changes": [{"status": "added", "path": "f", **fields}]})


def hold(pipe):
    """Keep a named pipe open, here and in a child, and hang."""
    with open(pipe, "w") as f:
        subprocess.Popen(["sleep", "60"], stdout=f)
        print("held", file=f, flush=True)
        time.sleep(60)


for line in sys.stdin:
    request = json.loads(line)
    params = request["params"]
    if request["method"] == "initialize":
        exec(
            params["class"] or "answer(result={'protocol': 1, 'methods': NINE.split()})"
        )
    else:
        exec(
            params.get("resource_id")
            or params["ref"]["id"]
            or "answer(result={'id': str(os.getpid())})"
        )
