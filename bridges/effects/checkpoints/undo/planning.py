"""Takes calls back: what each thing is to become, what must be left alone, and the record of having done it."""

import os
import time
from collections import defaultdict
from collections.abc import Sequence

from turnkeel.actors.commands import ancestry
from turnkeel.bridges.effects.checkpoints.history import CallStage, ClaimedEdit, KeptCall
from turnkeel.bridges.effects.checkpoints.states import Area, FileState, ItemKey, Shape, is_same
from turnkeel.bridges.effects.checkpoints.undo.choosing import claims_of, is_removal
from turnkeel.bridges.effects.checkpoints.undo.git_restoring import GitRestorer
from turnkeel.bridges.effects.checkpoints.undo.restoring import FileRestorer, Reversal
from turnkeel.bridges.effects.checkpoints.workspace import Workspaces

CHANGED = "it has changed again since; --force overwrites that"
DOUBTFUL = "somebody else may have made this change; --force takes it back too"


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
        planned = (self._planned(item, claims) for item, claims in self._claims.items() if not _is_a_remotes(claims))
        self.reversals = [each for each in planned if each.problem or not is_same(each.current, each.wanted)]
        _yield_to_files(self.reversals)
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
            if is_same(state, edit.before):
                continue
            if not (_fits(state, edit.after) and (sure or is_removal(edit))):
                reversal.problem = DOUBTFUL if _fits(state, edit.after) else CHANGED
                break
            state = edit.before if _is_due(state, edit.before, edit.after) else state
        reversal.wanted = state
        return reversal


def _yield_to_files(reversals: Sequence[Reversal]) -> None:
    """Where the user has since put a file in a folder's place, that comes back, and the folder's older files do not."""
    files = {each.item.path for each in reversals if each.item.area is Area.FILE and each.is_to_do and each.wanted}
    files -= {each.item.path for each in reversals if _is_folder(each.wanted)}
    for each in reversals:
        if each.wanted and each.item.area is Area.FILE and not files.isdisjoint(ancestry(each.item.path)[1:]):
            each.wanted, each.problem = None, "a later file stands where its folder was"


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
