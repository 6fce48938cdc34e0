"""Moving sandboxes between stores, through S3 or a directory."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from . import wire
from ._client import Client
from ._errors import InvalidError
from ._sandbox import Sandbox
from ._types import StrPath, merged, parse_time, to_text

_PASSPHRASE = "SNAPFS_REMOTE_PASSPHRASE"


@dataclass(frozen=True)
class Transfer:
    """What a push or a pull moved."""

    sandbox: Sandbox
    head: int
    """The newest checkpoint that was pushed, or that is here after the pull."""
    up_to_date: bool
    """The receiving side had every checkpoint already."""
    objects: int
    bytes: int


@dataclass(frozen=True)
class RemoteSandbox:
    """One sandbox on a remote."""

    name: str
    pushed: datetime


class Remote:
    """The place at s3://BUCKET/PREFIX, or a directory.

    S3 is reached by the AWS_* and other variables in environ, which are by
    default this process's. The key of an encrypted remote is the age identity in
    key_file, or else SNAPFS_REMOTE_PASSPHRASE in environ. With encrypt, a push
    makes a new remote an encrypted one.
    """

    def __init__(
        self,
        url: StrPath,
        *,
        environ: Mapping[str, str] | None = None,
        key_file: StrPath | None = None,
        encrypt: bool = False,
    ) -> None:
        # The error for a missing file would show the key.
        if "AGE-SECRET-KEY-" in str(key_file):
            raise InvalidError("the key itself was given as key_file; give its file")
        url = os.fspath(url)
        # An empty one, HOST:DIR and s3:/BUCKET are mistakes, which the owner refuses.
        is_directory = url and ":" not in url.partition("/")[0]
        self.url: str = os.path.abspath(url) if is_directory else url
        self._environ = os.environ if environ is None else environ
        self._key_file = key_file
        self._encrypt = encrypt

    def _request(self) -> wire.Remote:
        variables = {**self._environ, "PWD": os.getcwd()}
        passphrase = variables.pop(_PASSPHRASE, None)
        request: wire.Remote = {
            "url": to_text(self.url),
            "environ": [to_text(f"{name}={text}") for name, text in variables.items()],
        }
        if self._key_file is not None:
            with open(self._key_file, "rb") as file:
                # An empty file must be refused as a key, and not stand for none.
                request["identity"] = to_text(os.fsdecode(file.read()) or "\n")
        elif passphrase:
            request["passphrase"] = to_text(passphrase)
        return request

    def push(self, sandbox: Sandbox) -> Transfer:
        """Send a sandbox and its history, ignored files such as .env too.

        If the remote has checkpoints that it lacks, that is a ConflictError.
        """
        request = merged(wire.PushRequest(url=to_text(self.url)), self._request())
        # A daemon of the first release refuses a field that it does not know.
        if self._encrypt:
            request["encrypt"] = True
        return _transfer(sandbox, sandbox._api.push(request))

    def pull(
        self,
        name: str,
        *,
        local_name: str = "",
        directory: StrPath = "",
        source: StrPath = "",
        strategy: str = "",
        client: Client | None = None,
    ) -> Transfer:
        """Make a sandbox from the remote's, or bring it up to date, and mount it.

        It can be committed only once source has named a directory. If each side
        has checkpoints that the other lacks, that is a ConflictError.
        """
        client = client or Client()
        request: wire.PullRequest = {
            "url": to_text(self.url),
            "as": local_name,
            "name": name,
            "cwd": to_text(os.getcwd()),
            "dir": to_text(directory),
            "source": to_text(source),
            "strategy": strategy,
        }
        info = client._api.pull(merged(request, client._caller(), self._request()))
        return _transfer(Sandbox(client, info), info)

    def sandboxes(self, *, client: Client | None = None) -> list[RemoteSandbox]:
        """Return the remote's sandboxes, sorted by name."""
        listed = (client or Client())._api.list_remote(self._request())
        return [RemoteSandbox(s["name"], parse_time(s["pushed"])) for s in listed]


def _transfer(sandbox: Sandbox, info: wire.Transfer) -> Transfer:
    return Transfer(
        sandbox, info["head"], info["up_to_date"], info["objects"], info["bytes"]
    )
