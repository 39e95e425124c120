"""What the journal, the user and the agent are told of a checkpoint."""

import os
import shlex
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter

from turnkeel.actors.bench.frames import MAX_SLOT_LENGTH, ObservationUnitRef
from turnkeel.actors.bench.trial import MAX_UNITS
from turnkeel.actors.bench.workspace import Checkpointed, FileChange, some
from turnkeel.actors.printing import printable
from turnkeel.bridges.effects.checkpoints.coverage import Coverage
from turnkeel.bridges.effects.checkpoints.states import Area, Edit, FileState, ItemKey, Shape
from turnkeel.bridges.effects.checkpoints.workspace import Begun, Ended
from turnkeel.bridges.terminal import own_command
from turnkeel.runtime.api.guard import Ticket

MAX_LISTED = 200
"""Of a call's changes, in the journal. The checkpoint has them all."""


def name_of(item: ItemKey, root: str) -> str:
    """A file by its path from ``root``, or a part of git's state. It is on one line, and poses as nothing else."""
    path = item.path[len(root) + 1 :] if root and item.path.startswith(root + "/") else item.path
    if item.area not in (Area.FILE, Area.PROGRESS):
        what = {Area.STASH: "the stash", Area.INDEX: f"{item.name} in the index"}.get(item.area, item.name)
        path = what if path == ".git" else f"{what} of {path}"
    return printable(path).replace("\n", "\\n").replace("\t", "\\t")


def is_shown(edit: Edit) -> bool:
    """Folders, the index and git's notes on a merge only follow from the rest, and would drown it."""
    if edit.item.area in (Area.INDEX, Area.PROGRESS):
        return False
    return any(state and (state.shape is not Shape.FOLDER or state.lack) for state in (edit.before, edit.after))


def message_of(ended: Ended, ticket: Ticket, at: float, seal: Callable[[str], str]) -> Checkpointed:
    """``seal`` keys a digest, since a plain one would give away a short file such as ``.env``."""
    root = ended.call.roots[0] if ended.call.roots else ""
    shown, lost = list(filter(is_shown, ended.edits)), ended.taken.lost

    def digest_of(state: FileState | None) -> str:
        if state is None:
            return ""
        return seal(f"{state.shape} {state.mode} {ascii(state.content) if state.has_copy else state.size}")

    def unit(edit: Edit) -> ObservationUnitRef:
        return ObservationUnitRef(name_of(edit.item, root)[-MAX_SLOT_LENGTH:], 2 * digest_of(edit.before))

    kept = tuple(map(unit, ended.taken.kept[: max(MAX_UNITS - len(lost), 0)]))
    uncopied = [edit for edit in lost if edit.before and edit.before.lack]
    return Checkpointed(
        at=at,
        call=ticket.call,
        tool=ticket.tool,
        checkpoint=ticket.checkpoint,
        changes=tuple(
            FileChange(path=name_of(edit.item, root), before=digest_of(edit.before), after=digest_of(edit.after))
            for edit in shown[:MAX_LISTED]
        ),
        changed=len(shown),
        unsaved=(*map(unit, lost[:MAX_UNITS]), *kept),
        remaining=kept,
        lost=len(lost),
        uncopied=tuple(name_of(edit.item, root) for edit in uncopied[:MAX_UNITS]),
        lacking=len(uncopied),
        consented=ticket.consented,
    )


def undo_command(id: str, config: str | None) -> str:
    return shlex.join([*own_command(), "undo", id, *(("--config", os.path.abspath(config)) if config else ())])


def of_lacks(begun: Begun, coverage: Coverage) -> str:
    """Nothing if the user has been told of all that is left out."""
    parts = []
    for lack, group in groupby(sorted(begun.untold, key=itemgetter(1)), itemgetter(1)):
        names = [name_of(ItemKey(Area.FILE, path), "".join(begun.roots[:1])) for path, _ in group]
        parts.append(f"{some(names, len(names))} ({coverage.reason(lack)})")
    if not parts:
        return ""
    return f"turnkeel keeps no copy of {'; nor of '.join(parts)}. That is not covered by `turnkeel undo`."
