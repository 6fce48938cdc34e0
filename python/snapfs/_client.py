"""HTTP over the unix socket of a store's owner."""

from __future__ import annotations

import http.client
import json
import logging
import os
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO, Any
from urllib.parse import unquote

from . import wire
from ._errors import NotFoundError, UnavailableError, parse_error
from ._mounts import enclosing_store
from ._reports import Checked, Collected, parse_checked, parse_collected
from ._types import StrPath, to_text

_LOG = logging.getLogger("snapfs")
_MAX_ADDRESS = 103
_ATTEMPTS = 3
_PIECE = 1 << 20


def _user_path(variable: str, in_home: str, name: str) -> str:
    base = os.environ.get(variable, "")
    if not os.path.isabs(base):
        base = os.path.join(os.path.expanduser("~"), in_home)
    return os.path.join(base, name)


class _Connection(http.client.HTTPConnection):
    def __init__(self, store: str) -> None:
        super().__init__("snapfs")
        self._store = store

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        address = os.path.join(self._store, "daemon.sock")
        if len(os.fsencode(address)) <= _MAX_ADDRESS:
            self.sock.connect(address)
            return
        directory = os.open(self._store, os.O_RDONLY | os.O_DIRECTORY)
        try:
            self.sock.connect(f"/proc/self/fd/{directory}/daemon.sock")
        finally:
            os.close(directory)


class Client:
    """The way to one store. It holds nothing open, and threads may share it.

    The store and the user's settings are by default those of the command line.
    The store's daemon is started when it is needed. Warnings and hints go to
    the logger "snapfs".
    """

    def __init__(
        self,
        store: StrPath | None = None,
        *,
        config: StrPath | None = None,
        program: StrPath = "snapfs",
    ) -> None:
        if config is not None and not os.path.exists(config):
            raise NotFoundError(f"there are no settings at {os.fspath(config)!r}")
        self.store: str = os.path.abspath(
            store
            or os.environ.get("SNAPFS_STORE")
            or enclosing_store()
            or _user_path("XDG_DATA_HOME", ".local/share", "snapfs")
        )
        self._config = os.path.abspath(config) if config else None
        self._program = os.fspath(program)

    def call(self, name: str, /, **request: Any) -> Any:
        """Make any call of the HTTP API that takes and gives JSON."""
        return json.loads(self._exchange(name, json.dumps(request).encode()))

    def gc(
        self, *, older_than: timedelta | None = None, upgrade: bool = False
    ) -> Collected:
        """Free what no sandbox needs, and compress the rest.

        Untagged checkpoints that are older than older_than give up their contents.
        upgrade moves the store to the newest format, which older releases refuse.
        """
        request: wire.CollectRequest = {}
        if older_than is not None:
            request["older_than_ms"] = older_than // timedelta(milliseconds=1)
        if upgrade:
            request["upgrade"] = True
        return parse_collected(self._api.gc(request))

    def fsck(self, *, read_data: bool = False, repair: bool = False) -> Checked:
        """Check the store, with read_data every byte. Damage is in the result."""
        return parse_checked(self._api.fsck({"read_data": read_data, "repair": repair}))

    @property
    def _api(self) -> wire.Calls:
        return wire.Calls(lambda name, request: self.call(name, **request))

    def _exchange(self, target: str, body: bytes) -> bytes:
        with self._open(target, body) as response:
            return _read(response)

    @contextmanager
    def _open(self, target: str, body: bytes) -> Iterator[http.client.HTTPResponse]:
        for attempts_left in reversed(range(_ATTEMPTS)):
            connection = _Connection(self.store)
            try:
                response = self._send(connection, target, body)
                # Only 503 promises that nothing was done: the owner is leaving.
                if response is None or (response.status == 503 and attempts_left):
                    self._start_daemon()
                    continue
                for note in response.headers.get_all("Snapfs-Note", []):
                    _LOG.warning("%s", unquote(note))
                if response.status != 200:
                    raise parse_error(json.loads(_read(response))["error"])
                yield response
                return
            finally:
                connection.close()
        raise UnavailableError(f"nothing answers for the store {self.store!r}")

    def _send(
        self, connection: _Connection, target: str, body: bytes
    ) -> http.client.HTTPResponse | None:
        try:
            connection.connect()
        except (FileNotFoundError, ConnectionRefusedError):
            return None
        except OSError as error:
            message = f"cannot reach the store {self.store!r}: {error}"
            raise UnavailableError(message) from error
        with _owner_may_vanish():
            try:
                connection.request("POST", "/v1/" + target, body)
            except BrokenPipeError:
                pass  # It refused a long body early, and its answer says why.
            return connection.getresponse()

    def _start_daemon(self) -> None:
        done = subprocess.run(
            self._command("ls"), stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode != 0:
            raise UnavailableError(done.stderr.decode(errors="replace").strip())

    def _command(self, *arguments: str) -> list[str]:
        program = shutil.which(self._program)
        if program is None:
            raise UnavailableError(
                f"cannot find the program {self._program!r}; "
                "install snapfs, or give its path as Client(program=...)"
            )
        config = ["--config", self._config] if self._config else []
        return [os.path.abspath(program), "--store", self.store, *config, *arguments]

    def _caller(self) -> wire.Caller:
        default = _user_path("XDG_CONFIG_HOME", ".config", "snapfs/config.toml")
        return {
            "home": to_text(os.path.expanduser("~")),
            "config": to_text(self._config or default),
        }


@contextmanager
def _owner_may_vanish() -> Iterator[None]:
    try:
        yield
    except (OSError, http.client.HTTPException) as error:
        raise UnavailableError(
            "the answer was cut short, and the call may or may not have been "
            f'carried out ({error!r}); "snapfs status" shows the sandbox\'s state'
        ) from error


def _read(response: http.client.HTTPResponse) -> bytes:
    with _owner_may_vanish():
        return response.read()


def copy_body(response: http.client.HTTPResponse, file: IO[bytes]) -> None:
    """Write raw content to a file, without holding all of it in memory."""
    while True:
        with _owner_may_vanish():
            piece = response.read(_PIECE)
        if not piece:
            return
        file.write(piece)


def read_line(response: http.client.HTTPResponse) -> Any:
    """Read the result of a call whose response stays open."""
    with _owner_may_vanish():
        return json.loads(response.readline())
