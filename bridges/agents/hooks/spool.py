"""The records that the store could not take in time, kept in files until it can.

A resident appends to one file, which it holds locked: the settings, and then a record on each line, as it would have
gone into the journal. A file that nobody holds was left by a resident that ended, and whoever writes next stores it
first. A record is known by its kind and its time, so one that had reached the store is not stored again.

No chain covers such a file, so nobody's consent is taken from one. It can hold no answer and no grant, and a ``Gap``
follows its records, after which nothing that was said before can be relied on.
"""

import fcntl
import json
import logging
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from turnkeel.actors.bench.workspace import Checkpointed
from turnkeel.actors.messages import AgentSaid, Declared, Gap, Instructed, Noted, Opened, Proposed, Returned, UserSaid
from turnkeel.runtime.config.loading import Config
from turnkeel.runtime.errors import StoreDamaged, StoreError
from turnkeel.runtime.journal.codec import dumps, policy_digest
from turnkeel.runtime.journal.keys import KEY_BYTES, sync_folder
from turnkeel.runtime.journal.opening import SPOOL
from turnkeel.runtime.journal.records import PRUNED, PRUNED_PREFIX, Entry, decode_policy, encode_policy, stored_name
from turnkeel.runtime.journal.sessions import SessionKey, SessionLog, write_out
from turnkeel.runtime.journal.store import Batch, Store
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.loop import Step
from turnkeel.runtime.turn.plan import Plan

log = logging.getLogger("turnkeel")

_KINDS = frozenset(
    map(stored_name, (Opened, Declared, Instructed, UserSaid, AgentSaid, Proposed, Returned, Checkpointed, Noted, Gap))
)


def spool_folder(config: Config) -> Path:
    """Beside the store, or beside the config if the store is a server."""
    return Path(f"{config.path if '://' in config.store else config.store}{SPOOL}")


class FileSpool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.left = sorted(folder.glob("*.jsonl"))
        """The files of earlier residents, the oldest first."""
        self._own: tuple[Path, BinaryIO] | None = None
        self._kept: set[tuple[str, str, float]] = set()
        self._lock = threading.Lock()

    def keep(self, batch: Batch) -> None:
        with self._lock:
            new = [each for each in batch.entries if (batch.session, each.kind, each.at) not in self._kept]
            lines = [dumps([batch.session, batch.step, each.kind, each.at, each.body]) for each in new]
            try:
                self._append(batch.plan, lines)
            except OSError as error:
                raise StoreError(f"neither the store nor {self.folder} can be written ({error.strerror})") from None
            self._kept.update((batch.session, each.kind, each.at) for each in new)

    def clear(self) -> None:
        with self._lock:
            if self._own is not None:
                self._remove(self._own[0])
            self._release()

    def close(self) -> None:
        with self._lock:
            self._release()

    def entries(self, session: str) -> list[Entry]:
        found: list[Entry] = []
        for path in list(self.left):
            with suppress(OSError, ValueError):
                found += [entry for id, _, entry in _records(path.read_bytes()) if id == session]
        return found

    def waiting(self) -> int:
        """How many records all the files hold, those that were set aside included."""
        return sum(max(0, path.read_bytes().count(b"\n") - 1) for path in self.folder.glob("*"))

    def drain(self, store: Store) -> None:
        while self.left:
            path = self.left[0]
            try:
                with open(path, "rb") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _store(store, file.read())
                    self._remove(path)
            except (FileNotFoundError, BlockingIOError):
                pass  # It is stored already, or is the file of a resident that still runs.
            except Exception as error:
                if isinstance(error, StoreError) and not isinstance(error, StoreDamaged):
                    raise
                # It must not keep every later record from the store.
                log.error("%s cannot be stored, and is set aside: %r", path, error)
                path.rename(path.with_suffix(".unreadable"))
            del self.left[0]

    def _append(self, plan: Plan, lines: list[str]) -> None:
        if self._own is None:
            self.folder.mkdir(0o700, exist_ok=True)
            path = self.folder / f"{time.time_ns():020}-{os.getpid()}.jsonl"
            self._own = path, open(os.open(path, os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o600), "ab", 0)  # noqa: SIM115
            fcntl.flock(self._own[1], fcntl.LOCK_EX)
            for folder in self.folder, self.folder.parent:
                sync_folder(folder)
        file = self._own[1]
        size = file.seek(0, os.SEEK_END)
        data = memoryview("".join(f"{line}\n" for line in [*([] if size else [encode_policy(plan)]), *lines]).encode())
        try:
            while data:
                data = data[file.write(data) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise

    def _release(self) -> None:
        if self._own is not None:
            self._own[1].close()
        self._own = None
        self._kept.clear()

    def _remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()


def _records(data: bytes) -> Iterator[tuple[str, int, Entry]]:
    """A last line with no end was being written when its resident died, and was never acknowledged."""
    for line in data.split(b"\n")[1:-1]:
        session, step, kind, at, body = json.loads(line)
        if kind not in _KINDS:
            raise ValueError(f"a record of the kind {kind!r} is never spooled")
        yield session, step, Entry(kind, body, at)


def _store(store: Store, data: bytes) -> None:
    sessions: dict[str, tuple[int, list[Entry]]] = {}
    for session, step, entry in _records(data):
        sessions.setdefault(session, (step, []))[1].append(entry)
    if sessions:
        policy = data.partition(b"\n")[0].decode()
        plan, named = decode_policy(policy), json.loads(policy)
        if plan.policy != policy_digest(named["settings"], named["checks"], named["turnkeel"]):
            raise ValueError("its settings are not those that it names")
        store.know(plan)
        write_out(store, [_resumed(store, plan, session, *kept) for session, kept in sessions.items()])


def _resumed(store: Store, plan: Plan, session: str, step: int, entries: Sequence[Entry]) -> SessionLog:
    """The session with those of ``entries`` that the store lacks. Their secrets are hidden, so any key will do."""
    rows = [row for row in store.session_rows(session, step) if row.kind != PRUNED]
    stored = {(r.kind, json.loads(r.body)["input"]["at"]): r.step for r in rows if not r.body.startswith(PRUNED_PREFIX)}
    places = [stored.get((entry.kind, entry.at)) for entry in entries]
    resumed = SessionLog(SessionKey(session, ""), plan, Secrets(os.urandom(KEY_BYTES)))
    resumed.stored = max([min(step, store.steps(session)), *(each + 1 for each in places if each is not None)])
    resumed.pending = [entry for entry, place in zip(entries, places, strict=True) if place is None]
    if resumed.pending:
        gap = Gap(at=resumed.pending[-1].at, reason="these records waited in a spool", dropped=1)
        resumed.record(Step(gap))
    resumed.distrust()
    resumed.overtaken = True
    return resumed
