#!/usr/bin/env python3
"""A plugin that speaks the released protocol, and uses every field of it.

It gives fixed answers, and appends each request to $T/requests.json.
"""

import json
import os
import sys
from typing import Any

CHANGES = [
    {"status": "added", "path": "a.o", "ignored": True},
    {"status": "modified", "path": "/etc/hosts", "location": "container"},
    {"status": "deleted", "path": {"base64": "/w=="}},
    {"status": "renamed", "path": "new", "old_path": "old"},
    {"status": "type_changed", "path": "link"},
    {"status": "executed", "location": "database", "statement": "DELETE", "rows": 7},
]
RESULTS: dict[str, Any] = {
    "create": {"id": "the-id", "source": "the-source", "state": {"mine": 1}},
    "read": {"content": "aGVsbG8="},
    "write": {"status": "added", "path": "written"},
    "diff": {"changes": CHANGES},
    "commit": {"changes": CHANGES},
    "rollback": None,
    "checkpoint": {"id": "the-checkpoint"},
    "restore_checkpoint": None,
    "cleanup": None,
}
ERROR = {"code": 1, "message": "the-message", "data": {"kind": "conflict"}}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize" and params["protocol"] == 1:
        return {"result": {"protocol": 1, "methods": list(RESULTS)}}
    if method not in RESULTS:
        return {"error": {"code": -32601, "message": "no such method"}}
    if params.get("path") == "failing":
        return {"error": ERROR}
    return {"result": RESULTS[method]}


for line in sys.stdin:
    with open(os.environ["T"] + "/requests.json", "a") as log:
        log.write(line)
    request = json.loads(line)
    response = answer(request["method"], request["params"])
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **response}), flush=True)
