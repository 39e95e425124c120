"""The process that a host starts for each event. It hands the event to the resident, which it starts at need.

It runs before and after every call of the agent's, so it imports next to nothing. ``socket`` and ``hashlib`` alone
would add half of Python's own start, so it takes the C modules beneath them.
"""

import _socket
import os
import stat
import sys
from _blake2 import blake2b

HOSTS = ("claude-code", "codex", "gemini", "cursor")
WARN, BLOCK = 1, 2
"""The exit codes by which every host tells its user and goes on, or blocks what was about to happen."""
STOP = "stop"
TAKEN = b"+"
"""The resident sends it before it acts on an event. Until then the event can be sent again, and is recorded once."""
FAULT = b"!"
"""Begins a reply that is the cause of a fault. Any other is the host's answer, after an equals sign."""
WAIT_SECONDS = 45
"""Less than the hosts are told to wait, since they run the call when a hook is late."""
MAX_EVENT_BYTES = 64 * 1024 * 1024

CHECK_EVENT, ALIVE = "TurnkeelCheck", "turnkeel is alive"
"""The name of a test event, which is not recorded, and the answer to it."""

_ATTEMPTS = 4
_LONGEST_FOLDER = 68
_PASSED = ("CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_PID")
"""The variables by which a host says whether anybody is there."""


def private_folders() -> list[str]:
    """The first is the one to use. None is under TMPDIR, which hosts change, and which can be too long for a socket."""
    user, folders = os.getuid(), []
    # Some hosts keep the variable from their hooks.
    runtime = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{user}"
    if os.path.isabs(runtime) and len(os.fsencode(runtime)) <= _LONGEST_FOLDER and os.access(runtime, os.W_OK):
        folders += [os.path.join(runtime, "turnkeel")] * (os.stat(runtime).st_uid == user)
    return [*folders, f"/tmp/turnkeel-{user}"]


def address_of(config: str, folder: str = "") -> str:
    folder = folder or private_folders()[0]
    os.makedirs(folder, 0o700, exist_ok=True)
    status = os.lstat(folder)
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private to you; remove it")
    return os.path.join(folder, blake2b(os.fsencode(os.path.realpath(config)), digest_size=12).hexdigest())


def installation() -> str:
    """Changes when turnkeel is installed anew, so that a resident of the old version leaves."""
    return f"{os.path.realpath(__file__)} {os.stat(__file__).st_mtime_ns}"


def run(host: str, config: str) -> int:
    """Answer the event on standard input, and give the exit code."""
    event = b""
    try:
        event = sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)
        if len(event) > MAX_EVENT_BYTES:
            raise ValueError(f"the event is larger than {MAX_EVENT_BYTES >> 20} MB")
        reply = _exchange(host, os.path.abspath(config), event)
        if reply.startswith(FAULT):
            raise ValueError(reply[1:].decode())
        sys.stdout.buffer.write(reply[1:])
        sys.stdout.flush()
    except Exception as error:
        return _fail(host, config, event, str(error) or type(error).__name__)
    return 0


def stop(config: str) -> bool:
    """End the resident once it has written everything, and say whether there was one."""
    found = False
    for folder in filter(os.path.isdir, private_folders()):
        if (connection := _connect(address_of(config, folder))) is not None:
            found = True
            _ask(connection, STOP, b"")
    return found


def _exchange(host: str, config: str, event: bytes) -> bytes:
    address = address_of(config)
    for _ in range(_ATTEMPTS):
        connection = _connect(address)
        if connection is None:
            if not os.path.isfile(config):
                raise FileNotFoundError(f"there is no config {config}; restore it, or uninstall the hook")
            if _modes(config) == {"off"}:
                return b"={}\n" if host == "cursor" else b"="
            connection = _start(address, config)
        # A resident that is leaving closes without a word.
        if (reply := _ask(connection, host, event)) == TAKEN:
            raise ConnectionError(f"its resident process died while it had the event; see {address}.log")
        if reply:
            return reply[1:]
    raise ConnectionError(f"its resident process does not start; see {address}.log")


def _connect(address: str) -> _socket.socket | None:
    connection = _socket.socket(_socket.AF_UNIX)
    connection.settimeout(WAIT_SECONDS)
    try:
        connection.connect(address)
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


def _start(address: str, config: str) -> _socket.socket:
    """The socket listens before the resident runs, so hooks that come meanwhile queue up and start no other."""
    import fcntl
    import socket
    import subprocess

    folder = os.open(os.path.dirname(address), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        if (connection := _connect(address)) is not None:
            return connection
        if os.path.lexists(address):
            os.unlink(address)
        with socket.socket(socket.AF_UNIX) as listener, open(f"{address}.log", "wb") as log:
            listener.bind(address)
            listener.listen(socket.SOMAXCONN)
            connection = _socket.socket(socket.AF_UNIX)
            connection.settimeout(WAIT_SECONDS)
            connection.connect(address)
            # -P keeps the agent's working directory off the import path.
            resident = [sys.executable, "-P", "-m", "turnkeel.bridges.agents.hooks.resident", config]
            subprocess.Popen(resident, stdin=listener.fileno(), stdout=log, stderr=log, start_new_session=True)
        return connection
    finally:
        os.close(folder)


def _ask(connection: _socket.socket, host: str, event: bytes) -> bytes:
    reply = b""
    caller = " ".join([f"PPID={os.getppid()}", *(f"{name}={os.environ.get(name, '')}" for name in _PASSED)])
    try:
        connection.sendall(os.fsencode(f"{host}\0{installation()}\0{caller}\0") + event)
        connection.shutdown(_socket.SHUT_WR)
        while part := connection.recv(65536):
            reply += part
    except ConnectionError:
        return reply[:1]
    finally:
        connection.close()
    return reply


def _modes(config: str) -> set[str]:
    """The modes that the config asks for, however broken it is otherwise. With none, it may have meant to enforce."""
    import json
    import re
    import tomllib

    text = ""
    try:
        with open(config, "rb") as file:
            data = file.read()
        text = data.decode(json.detect_encoding(data), "replace")
        if tomllib.loads(text).get("mode") == "off":
            return {"off"}
    except (OSError, ValueError, RecursionError):
        pass
    modes = re.findall(r"""(?m)^[^#\n]*?(?<![\w-])mode["']?\s*=\s*["'“]*(\w*)""", text)
    return {"observe", *map(str.lower, modes)} if modes and modes[0].lower() == "observe" else {"enforce"}


def _fail(host: str, config: str, event: bytes, cause: str) -> int:
    """Hosts show nothing of a hook that exits 0, so that is only for an event which was kept."""
    from turnkeel.bridges.agents.hooks.hosts import PROTOCOLS

    protocol, modes = PROTOCOLS[host], _modes(config)
    if not modes <= {"off", "observe"} and protocol.may_block(event):
        advice = f"Try again. If it is still blocked, the user must correct that; the hook's config is {config}"
        print(f"turnkeel blocked this, because it could not check it: {cause}\n{advice}", file=sys.stderr)
        return BLOCK
    sys.stdout.write(protocol.silence)
    if modes == {"off"}:
        return 0
    print(f"turnkeel could not record this event: {cause}", file=sys.stderr)
    return WARN
