"""The steps of a call's two checkpoints, each under the store's lock."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from turnkeel.actors.commands import ancestry
from turnkeel.bridges.effects.checkpoints import pruning
from turnkeel.bridges.effects.checkpoints.authorship import Authorship, Taken
from turnkeel.bridges.effects.checkpoints.copies import Copies
from turnkeel.bridges.effects.checkpoints.coverage import Coverage
from turnkeel.bridges.effects.checkpoints.database import UndoStore
from turnkeel.bridges.effects.checkpoints.history import CallStage, KeptCall, KeptCalls, net
from turnkeel.bridges.effects.checkpoints.looking import state_of
from turnkeel.bridges.effects.checkpoints.scanning import TreeScanner
from turnkeel.bridges.effects.checkpoints.states import (
    Area,
    Edit,
    FileState,
    ItemKey,
    Lack,
    Shape,
    content_of,
    decoded,
    encoded,
    is_same,
)
from turnkeel.bridges.effects.commands.budget import Budget
from turnkeel.bridges.effects.commands.places import PathKind, Places, is_system_folder, within, workspace_of
from turnkeel.runtime.config.loading import Config

_EXPIRY_SECONDS = 3600.0
_NOTED_SECONDS = 600.0
_ONE_BY_ONE = (Lack.TOO_LARGE, Lack.SYSTEM)
"""The user is told of each such file. Of any other lack they are told once for the whole workspace."""


class Begun(NamedTuple):
    roots: tuple[str, ...]
    lacking: list[tuple[str, Lack]]
    untold: list[tuple[str, Lack]]
    """The part of that of which the user has not been told."""


class Ended(NamedTuple):
    call: KeptCall
    edits: list[Edit]
    taken: Taken


class Workspaces:
    """All that one config keeps copies of. Each method blocks, and raises CheckpointFailed."""

    def __init__(self, config: Config, workspace: str | None = None) -> None:
        self.coverage = Coverage(config)
        self.db = UndoStore(config.undo_folder)
        self.copies = Copies(self.db, self.coverage.settings.store_bytes, self._make_room)
        self.scanner = TreeScanner(self.db, self.copies, self.coverage)
        self.calls = KeptCalls(self.db)
        self._fixed = workspace or config.settings.commands.workspace
        self._spare: int | None = None
        self._expiry_due = 0.0

    def close(self) -> None:
        self.db.close()
        self.scanner.close()

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self.db.locked():
            self.scanner.catch_up()
            self._spare = None
            yield

    def prepare(self, session: str, directory: str) -> None:
        """Make the first copy before any call needs it."""
        with self.locked():
            self._expire_if_due()
            self.scanner.scan(self._roots(session, directory)[0], thorough=True)

    def begin(self, call: KeptCall, directory: str, named: Sequence[str], is_late: Callable[[], bool]) -> Begun | None:
        """The checkpoint before ``call``. ``named`` are the files that it says it will change.

        One that ``is_late`` is not kept, since the call may have begun.
        """
        with self.locked():
            self._expire_if_due()
            roots, refused = self._roots(call.session, directory)
            survey = self.scanner.scan(roots, thorough=True)
            survey.lacking += [(folder, Lack.SYSTEM) for folder in refused]
            if is_late():
                return None
            call = call._replace(roots=tuple(roots), git_folders=tuple(survey.git_folders))
            self.calls.put(call._replace(began=time.time(), since=self.calls.last_change))
            for path in dict.fromkeys(named):
                if not self.is_scanned(roots, path) and not self.coverage.holds_own(path):
                    self._name(call.id, path)
            return Begun(tuple(roots), survey.lacking, self._untold(roots, survey.lacking))

    def end(self, id: str, *, pin: bool) -> Ended | None:
        """The checkpoint after a call. With ``pin``, the copies of what it lost stay until the user lets them go."""
        with self.locked():
            if (call := self.calls.get(id)) is None or call.stage is CallStage.DONE:
                return None
            self.scanner.scan(call.roots, thorough=False)
            until = self.calls.claim(call, finished=True)
            self._look_at_named(call)
            if not (claims := self.calls.claims(id)):
                self._finish_empty(call, until)
                return Ended(call, [], Taken([], []))
            self.calls.put(call._replace(stage=CallStage.DONE, until=until))
            taken = Authorship(self.db, self.copies, self.scanner, call, claims).settle()
            lost = [edit for edit in taken.lost if call.covers(edit.item.path) or not _is_temporary(edit.item.path)]
            if pin:
                self.db.many("UPDATE claims SET lost = 1 WHERE call = ? AND change = ?", [(id, e.id) for e in lost])
            if self.copies.free() < 0:
                self._free(0)
            return Ended(call, net([claim.edit for claim in claims]), Taken(taken.kept, lost))

    def hold(self, id: str) -> None:
        with self.locked():
            self.db("UPDATE calls SET stage = 'held' WHERE id = ? AND stage = 'running'", id)

    def withdraw(self, id: str) -> None:
        with self.locked():
            self.calls.drop(id)

    def abandon(self, session: str, ended: float) -> None:
        """The session's turn has ``ended``, so a call from before that has no result was declined or cut short."""
        with self.locked():
            for call in self.calls.where("session = ? AND stage = 'running' AND began < ?", session, ended):
                self.scanner.scan(call.roots, thorough=False)
                self.calls.put(call._replace(stage=CallStage.ABANDONED, until=self.calls.claim(call, finished=False)))

    def seen(self, path: str) -> FileState | None:
        """What the last pass found at ``path``."""
        sighting = self.scanner.listings.of(os.path.dirname(path)).entries.get(os.path.basename(path))
        return sighting and sighting.state

    def is_scanned(self, roots: Sequence[str], path: str) -> bool:
        """Whether a change at ``path`` would be seen, or is one to a cache."""
        if not any(within(path, root) for root in roots):
            return False
        for above in ancestry(os.path.dirname(path)):
            if self.scanner.listings.of(above).is_covered:
                return True
            if (state := self.seen(above)) is not None and state.shape in (Shape.FOLDER, Shape.REPOSITORY):
                return state.lack in (Lack.CACHE, Lack.HISTORY, Lack.IGNORED)
        return False

    def _roots(self, session: str, directory: str) -> tuple[list[str], list[str]]:
        """The folders to copy, and those that are refused. The session's first stays, wherever the host has gone."""
        now, named = time.time(), self._fixed or directory or os.getcwd()
        rows = self.db("SELECT directory, at FROM sessions WHERE id = ?", session)
        first = os.fsdecode(rows[0][0]) if rows else named
        places = [named] if self._fixed or not directory else dict.fromkeys((named, first))
        found = [root for place in places for root in workspace_of(place, widen=not self._fixed and bool(directory))]
        refused = list(filter(is_system_folder, found))
        roots = [root for root in dict.fromkeys(found) if root not in refused and os.path.isdir(root)]
        # They are written only now and then, so that an unchanged workspace costs no more than it must.
        if not rows or rows[0][1] < now - _NOTED_SECONDS:
            self.db("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)", session, os.fsencode(first), now)
        noting = "INSERT INTO roots VALUES (?1, ?2) ON CONFLICT DO UPDATE SET at = ?2 WHERE at < ?2 - ?3"
        self.db.many(noting, [(os.fsencode(root), now, _NOTED_SECONDS) for root in roots])
        return roots, refused

    def _expire_if_due(self) -> None:
        if time.time() > self._expiry_due:
            self._expiry_due = time.time() + _EXPIRY_SECONDS
            pruning.expire(self.db, self.coverage.settings.keep_seconds)
            self.copies.sweep()
            self.scanner.catch_up()

    def _finish_empty(self, call: KeptCall, until: int) -> None:
        """A call that changed nothing is kept only while another, which it may have overlapped, is running."""
        self.calls.drop(call.id)
        if until > call.since:
            self.calls.put(call._replace(stage=CallStage.DONE, until=until))

    def _state(self, path: str) -> FileState | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return state_of(self.copies, self.coverage.file_bytes, None, path, os.lstat(path))
        return None

    def _name(self, call: str, path: str) -> None:
        with suppress(PermissionError):
            state = self._state(path)
            if not os.path.lexists(path) or (state is not None and state.shape is not Shape.FOLDER):
                values = os.fsencode(path), encoded(state), content_of(state)
                self.db("INSERT OR REPLACE INTO named VALUES (?, ?, ?, ?)", call, *values)

    def _look_at_named(self, call: KeptCall) -> None:
        for name, stored in self.db("SELECT path, state FROM named WHERE call = ?", call.id):
            path, before = os.fsdecode(name), decoded(stored)
            with suppress(PermissionError):
                if not is_same(before, after := self._state(path)):
                    self.calls.add_claim(call.id, self.scanner.listings.record(ItemKey(Area.FILE, path), before, after))
        self.db("DELETE FROM named WHERE call = ?", call.id)

    def _untold(self, roots: Sequence[str], lacking: Sequence[tuple[str, Lack]]) -> list[tuple[str, Lack]]:
        groups: dict[tuple[bytes, Lack], list[tuple[str, Lack]]] = {}
        for path, lack in lacking:
            if self.coverage.reason(lack):
                groups.setdefault((os.fsencode(path if lack in _ONE_BY_ONE else roots[0]), lack), []).append(
                    (path, lack)
                )
        new = [key for key in groups if not self.db("SELECT 1 FROM told WHERE path = ? AND lack = ?", *key)]
        self.db.many("INSERT INTO told VALUES (?, ?, ?)", [(*key, time.time()) for key in new])
        return [each for key in new for each in groups[key]]

    def _make_room(self, wanted: int) -> None:
        """No call is dropped for a file that would not fit even then."""
        if self._spare is None:
            self._spare = pruning.spare_bytes(self.db)
        if wanted <= self.copies.free() + self._spare:
            self._free(wanted)
            self._spare = None

    def _free(self, wanted: int) -> None:
        """A twentieth more than is wanted, so that the next call need not do this again."""
        calls = False
        while True:
            is_more = pruning.free_some(self.db, calls=calls)
            self.copies.sweep()
            if not is_more or self.copies.free() >= wanted + self.coverage.settings.store_bytes // 20:
                return
            calls = True


def _is_temporary(path: str) -> bool:
    return Places(Budget()).of(path) is PathKind.TEMPORARY
