"""Which calls a person means, and which of their changes."""

import os
from collections.abc import Sequence

from turnkeel.bridges.effects.checkpoints.history import CallStage, ClaimedEdit, KeptCall, net
from turnkeel.bridges.effects.checkpoints.states import Area, Edit, Shape
from turnkeel.bridges.effects.checkpoints.workspace import Workspaces
from turnkeel.bridges.effects.commands.places import within
from turnkeel.runtime.errors import InputError

_SHORTEST_ID = 4


def is_removal(edit: Edit) -> bool:
    """Taking it back can cost nobody anything, whoever did it."""
    is_emptied = edit.after is not None and edit.after.shape is Shape.FILE and not edit.after.size
    return edit.before is not None and (edit.after is None or (is_emptied and edit.before.size > 0))


def calls_in(workspaces: Workspaces, folder: str) -> list[KeptCall]:
    """Those that changed the workspace that ``folder`` is in, the oldest first.

    One whose result never came counts only if something went missing meanwhile, since it may never have run.
    """
    log, db = workspaces.calls, workspaces.db
    for call in log.where("stage = 'running'"):
        if call.covers(folder):
            workspaces.scanner.scan(call.roots, thorough=True)
            log.claim(call, finished=False)
    last = dict(db("SELECT call, max(change) FROM claims GROUP BY call"))
    calls = [call for call in log.where("stage != 'undoing'") if call.id in last and call.covers(folder)]
    return [
        call
        for call in sorted(calls, key=lambda call: (last[call.id], call.began))
        if call.stage is CallStage.DONE or any(map(is_removal, net([each.edit for each in log.claims(call.id)])))
    ]


def chosen(workspaces: Workspaces, folder: str, id: str | None, *, onward: bool) -> list[KeptCall]:
    """The call ``id``, or the latest. With ``onward``, every later one in its workspace too.

    Raises:
        InputError: if there is none such.
    """
    calls = calls_in(workspaces, folder)
    if id is None:
        if not calls:
            raise InputError(folder, "no call has changed this workspace, or its checkpoints have expired")
        return calls[-1:]
    first = _called(workspaces, id.strip())
    if not onward:
        return [first]
    later = calls if first.covers(folder) or not first.roots else calls_in(workspaces, first.roots[0])
    return [first, *(call for call in later if call.began > first.began)]


def claims_of(workspaces: Workspaces, calls: Sequence[KeptCall], paths: Sequence[str]) -> list[ClaimedEdit]:
    """Their changes in order, each once. With ``paths``, only those to files at or beneath one.

    By now it is known whether a call that seemed to overlap did, since one whose host was closed never finishes.
    """
    found: dict[int, ClaimedEdit] = {}
    for call in calls:
        contested = workspaces.calls.contested(call)
        for edit, _, lost in workspaces.calls.claims(call.id):
            is_sure = call.stage is CallStage.DONE and edit.id not in contested
            is_meant = not paths or (edit.item.area is Area.FILE and any(within(edit.item.path, p) for p in paths))
            if is_meant and (is_sure or edit.id not in found):
                found[edit.id] = ClaimedEdit(edit, is_sure, lost)
    return [found[id] for id in sorted(found)]


def _called(workspaces: Workspaces, id: str) -> KeptCall:
    """By our id, by its start, or by the host's."""
    log, start = workspaces.calls, id.lower()
    found = log.where("ref = ? AND ref != ''", os.fsencode(id).decode(errors="replace"))[-1:]
    if not found and len(start) >= _SHORTEST_ID and start.isascii():
        found = log.where("substr(id, 1, ?) = ?", len(start), start)
    if len(found) > 1:
        raise InputError(id, "several calls' ids begin so; give more of it")
    if not found:
        raise InputError(id, "no call that changed a file has this id, or it has expired; see `turnkeel undo --list`")
    return found[0]
