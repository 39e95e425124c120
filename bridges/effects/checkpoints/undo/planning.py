"""Takes calls back: what each thing is to become, what must be left alone, and the record of having done it."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Container, Sequence

from turnkeel.actors.commands import ancestry
from turnkeel.bridges.effects.checkpoints.history import CallStage, ClaimedEdit, KeptCall
from turnkeel.bridges.effects.checkpoints.states import Area, FileState, ItemKey, Shape, is_same
from turnkeel.bridges.effects.checkpoints.undo.choosing import claims_of, is_removal
from turnkeel.bridges.effects.checkpoints.undo.git_restoring import GitRestorer
from turnkeel.bridges.effects.checkpoints.undo.restoring import FileRestorer, Reversal
from turnkeel.bridges.effects.checkpoints.workspace import Workspaces

CHANGED = "it has changed again since; --force overwrites that"
DOUBTFUL = "somebody else may have made this change; --force takes it back too"
_TAKEN = "a folder with later work in it has its place"


class Undo:
    """Use it under the store's lock. ``reversals`` is the plan, and after ``run`` the outcome."""

    def __init__(self, workspaces: Workspaces, calls: Sequence[KeptCall], paths: Sequence[str], *, force: bool) -> None:
        self._workspaces = workspaces
        self._calls = calls
        self._force = force
        self._files = FileRestorer(workspaces.copies, workspaces.coverage.file_bytes)
        self._git = GitRestorer()
        self._claims: dict[ItemKey, list[ClaimedEdit]] = defaultdict(list)
        for claim in claims_of(workspaces, calls, paths):
            self._claims[claim.edit.item].append(claim)
        self._reached: dict[ItemKey, int] = {}
        """The earliest change to each thing that is taken back."""
        planned = [self._planned(item, claims) for item, claims in self._claims.items() if not _is_a_remotes(claims)]
        self._settle_rivals({each.item.path: each for each in planned if each.item.area is Area.FILE})
        _spare_other_spellings(planned)
        self.reversals = [each for each in planned if each.problem or each.is_to_do]
        self._files.check(self.reversals, force=force)
        self._git.check(self.reversals)

    @property
    def has_reached_a_remote(self) -> bool:
        return any(map(_is_a_remotes, self._claims.values())) or any("publishes" in c.kinds for c in self._calls)

    def run(self, label: str) -> str | None:
        """Give the undo's own id, if it changed anything.

        What it will overwrite is on record before it begins. One that was cut short is taken up again under its id.
        """
        log, db, listings = self._workspaces.calls, self._workspaces.db, self._workspaces.scanner.listings
        resumed = log.where("stage = 'undoing' AND label = ?", label)
        roots = tuple(dict.fromkeys(root for call in self._calls for root in call.roots))
        fresh = KeptCall(os.urandom(5).hex(), "", "", label, roots, (), (), CallStage.UNDOING, time.time(), 0)
        log.put(own := resumed[0] if resumed else fresh._replace(since=log.last_change))
        work = [each for each in self.reversals if each.is_to_do]
        ids = [listings.record(each.item, each.current, each.wanted) for each in work]
        for id in ids:
            log.add_claim(own.id, id)
        db.must_sync = True
        db.commit()
        self._files.restore([each for each in work if each.item.area in (Area.FILE, Area.PROGRESS)])
        self._git.restore([each for each in work if each.item.area not in (Area.FILE, Area.PROGRESS)])
        undone = [(id,) for id, each in zip(ids, work, strict=True) if not each.is_to_do]
        db.many("DELETE FROM claims WHERE change = ?", undone)
        db.many("DELETE FROM changes WHERE id = ?", undone)
        unfinished = {each.item for each in self.reversals if each.problem}
        back = [
            (c.edit.id,) for item, claims in self._claims.items() if item not in unfinished for c in claims if c.lost
        ]
        db.many("UPDATE claims SET lost = 0 WHERE change = ?", back)
        log.put(own._replace(stage=CallStage.DONE, until=log.last_change))
        if db("SELECT 1 FROM claims WHERE call = ? LIMIT 1", own.id):
            return own.id
        log.drop(own.id)
        return None

    def _planned(self, item: ItemKey, claims: list[ClaimedEdit]) -> Reversal:
        """Walk back from what is there now, as far as each change leads to the next."""
        last = claims[-1].edit.after
        is_file = item.area in (Area.FILE, Area.PROGRESS)
        reversal = self._files.look(item, last) if is_file else self._git.look(item)
        if reversal.problem:
            return reversal
        if self._force:
            reversal.wanted = claims[0].edit.before
            return reversal
        state = reversal.current
        if _is_between_shapes(state, claims):
            state = last
        elif not is_same(state, last):
            # Some of it may have been taken back already.
            done = [place for place, claim in enumerate(claims) if is_same(state, claim.edit.before)]
            claims = claims[: done[0]] if done else claims
        for edit, sure, _ in reversed(claims):
            if not (is_same(state, edit.before) or (_fits(state, edit.after) and (sure or is_removal(edit)))):
                reversal.problem = DOUBTFUL if _fits(state, edit.after) else CHANGED
                break
            state = edit.before if _is_due(state, edit.before, edit.after) else state
            self._reached[item] = edit.id
        reversal.wanted = state
        return reversal

    def _settle_rivals(self, files: dict[str, Reversal]) -> None:
        """The user may have had both a file and a folder under one name. The later of the two comes back."""

        def age(reversal: Reversal) -> float:
            return self._reached.get(reversal.item, math.inf) if reversal.problem else 0

        pairs = [
            (outer, inner)
            for inner in files.values()
            for outer in map(files.get, ancestry(inner.item.path)[1:] if inner.wanted else ())
            if outer is not None and outer.is_to_do and outer.wanted and not _is_folder(outer.wanted)
        ]
        occupied = {path for path in {outer.item.path for outer, _ in pairs} if _holds_others(files[path], files)}
        for outer, inner in pairs:
            if outer.item.path in occupied or (not _is_folder(inner.wanted) and age(inner) > age(outer)):
                states = [outer.current, *(claim.edit.before for claim in reversed(self._claims[outer.item]))]
                outer.wanted, outer.problem = next(filter(_is_folder, states), None), _TAKEN
        for outer, inner in pairs:
            if outer.problem != _TAKEN:
                inner.wanted, inner.problem = None, "a later file stands where its folder was"


def _spare_other_spellings(reversals: Sequence[Reversal]) -> None:
    """Where letter case is ignored, a file whose name changed only in that is there under both names."""
    staying = {(each.item.path.casefold(), each.stamp) for each in reversals if each.stamp and each.wanted}
    for each in reversals:
        if each.wanted is None and (each.item.path.casefold(), each.stamp) in staying:
            each.give_up("only the letter case of its name has changed, so rename it yourself")


def _holds_others(folder: Reversal, files: Container[str]) -> bool:
    """Whether it is a folder with something in it that these calls did not touch."""
    walked = os.walk(folder.item.path) if _is_folder(folder.current) else ()
    return any(f"{parent}/{name}" not in files for parent, folders, names in walked for name in (*folders, *names))


def _fits(state: FileState | None, after: FileState | None) -> bool:
    """A folder is the same one whatever its mode has become."""
    return is_same(state, after) or (_is_folder(state) and _is_folder(after))


def _is_due(state: FileState | None, before: FileState | None, after: FileState | None) -> bool:
    """A mode that the user has given a folder since then stays."""
    return is_same(state, after) or not _is_folder(before)


def _is_folder(state: FileState | None) -> bool:
    return state is not None and state.shape is Shape.FOLDER


def _is_between_shapes(state: FileState | None, claims: Sequence[ClaimedEdit]) -> bool:
    """No folder can take a file's place in one step, so an undo that was killed may have left neither."""
    first, last = claims[0].edit.before, claims[-1].edit.after
    return state is None and first is not None and last is not None and _is_folder(first) != _is_folder(last)


def _is_a_remotes(claims: Sequence[ClaimedEdit]) -> bool:
    """What a push or a fetch has noted of a remote stays true, whatever is undone here."""
    edit = claims[-1].edit
    return edit.item.area is Area.REF and edit.item.name.startswith("refs/remotes/") and edit.after is not None
