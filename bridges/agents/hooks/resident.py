"""The process that stays between events, so that none of them pays for loading turnkeel.

Its standard input is the listening socket, which the first hook made. It answers one event at a time, in order.
"""

import contextlib
import logging
import os
import socket
import sys
import time
from pathlib import Path

from turnkeel.actors.printing import printable
from turnkeel.bridges.agents.hooks.client import FAULT, STOP, TAKEN, installation
from turnkeel.bridges.agents.hooks.service import Service
from turnkeel.runtime.config.loading import Config
from turnkeel.runtime.errors import KeelError

IDLE_SECONDS = 900.0
_LOOK_SECONDS = 2.0
_READ_SECONDS = 10.0

log = logging.getLogger("turnkeel")


class HookServer:
    def __init__(self, listener: socket.socket, config: str, idle_seconds: float = IDLE_SECONDS) -> None:
        self._listener = listener
        self._config = config
        self._idle_seconds = idle_seconds
        self._address: str = listener.getsockname()
        self._socket_file = _identity(self._address)
        self._installation = installation()
        self._service: Service | None = None
        self._seen: object = None

    def serve(self) -> None:
        """Until it is idle, stopped or outdated, or its config or its socket is gone."""
        self._listener.settimeout(min(_LOOK_SECONDS, self._idle_seconds))
        last = time.monotonic()
        try:
            while True:
                try:
                    connection, _ = self._listener.accept()
                except TimeoutError:
                    is_orphan = not os.path.exists(self._config) or _identity(self._address) != self._socket_file
                    if is_orphan or time.monotonic() - last > self._idle_seconds:
                        return
                    continue
                # A hook that has gone away needs no answer.
                with connection, contextlib.suppress(ConnectionError, TimeoutError):
                    if not self._attend(connection):
                        self._leave()
                        return
                last = time.monotonic()
        finally:
            self._leave()

    def _attend(self, connection: socket.socket) -> bool:
        """Answer one hook, and say whether to stay."""
        connection.settimeout(_READ_SECONDS)
        parts = b"".join(iter(lambda: connection.recv(1 << 20), b"")).split(b"\0", 3)
        if len(parts) < 3:
            return True
        host = os.fsdecode(parts[0])
        if host == STOP:
            # It stays open until this process has ended, which is what `stop` waits for.
            connection.detach()
            return False
        if os.fsdecode(parts[1]) != self._installation:
            return False
        connection.sendall(TAKEN)
        try:
            caller = dict(each.partition("=")[::2] for each in os.fsdecode(parts[2]).split())
            reply = b"=" + self._current().answer(host, parts[3], caller).encode()
        except Exception as error:
            if not isinstance(error, (KeelError, ValueError)):
                log.exception("an event could not be answered")
            reply = FAULT + printable(str(error) or type(error).__name__).encode()
        connection.sendall(reply)
        return True

    def _current(self) -> Service:
        """The service, opened anew if the config or a file that it names has changed, or the store is another file."""
        text = _content(self._config)
        if self._service is None or self._seen != (text, _versions(self._service.config)):
            self._close()
            self._service = Service(self._config)
            self._seen = text, _versions(self._service.config)
        return self._service

    def _close(self) -> None:
        service, self._service = self._service, None
        if service is not None:
            service.close()

    def _leave(self) -> None:
        """The store is closed first, so that whoever comes next finds all of it."""
        try:
            self._close()
        finally:
            if self._listener.fileno() != -1 and _identity(self._address) == self._socket_file:
                log_file = Path(f"{self._address}.log")
                if not _content(str(log_file)):
                    log_file.unlink(missing_ok=True)
                os.unlink(self._address)
            self._listener.close()


def _versions(config: Config) -> object:
    return _identity(config.store), [os.path.isfile(path) and os.stat(path).st_mtime_ns for path in config.files]


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _content(path: str) -> bytes | None:
    try:
        return Path(path).read_bytes()
    except OSError:
        return None


if __name__ == "__main__":
    os.chdir("/")
    # The journal holds the user's prompts and code.
    os.umask(0o077)
    logging.basicConfig(level=logging.ERROR, format="%(asctime)s %(message)s")
    HookServer(socket.socket(fileno=sys.stdin.fileno()), sys.argv[1]).serve()
