"""What ``turnkeel undo`` and ``turnkeel diff`` print. Each gives lines that are fit for a terminal."""

import time
from collections.abc import Iterator, Sequence

from turnkeel.actors.bench.workspace import some
from turnkeel.actors.printing import printable
from turnkeel.bridges.effects.checkpoints.history import CallStage, ClaimedEdit, KeptCall, net
from turnkeel.bridges.effects.checkpoints.notices import is_shown, name_of
from turnkeel.bridges.effects.checkpoints.states import Area, Edit
from turnkeel.bridges.effects.checkpoints.undo.diffs import diff_of
from turnkeel.bridges.effects.checkpoints.undo.planning import Undo
from turnkeel.bridges.effects.checkpoints.undo.restoring import Reversal
from turnkeel.bridges.effects.checkpoints.workspace import Workspaces

_MAX_LINES = 40
"""Of the files that an undo has restored. All that it has left alone are named."""
_BEYOND = "a push, a database server's rows or a mail"


def title(call: KeptCall) -> str:
    note = "" if call.stage is CallStage.DONE else " (its result never came)"
    return printable(f"{call.id}  {time.strftime('%Y-%m-%d %H:%M', time.localtime(call.began))}  {call.label}{note}")


def _root(calls: Sequence[KeptCall]) -> str:
    return next((root for call in calls for root in call.roots), "")


def listing(workspaces: Workspaces, calls: Sequence[KeptCall]) -> Iterator[str]:
    for call in calls:
        claims = workspaces.calls.claims(call.id)
        edits = net([claim.edit for claim in claims])
        names = [name_of(edit.item, _root([call])) for edit in list(filter(is_shown, edits)) or edits]
        yield title(call)
        yield f"    {some(names, len(names))}"
        if lost := [name_of(claim.edit.item, _root([call])) for claim in claims if claim.lost]:
            yield f"    It holds the last copy of {some(lost, len(lost))}. To let that go: undo --forget {call.id}"


def diff(workspaces: Workspaces, calls: Sequence[KeptCall], claims: Sequence[ClaimedEdit]) -> Iterator[str]:
    yield from map(title, calls)
    for edit in sorted(_worth_showing(claims), key=lambda edit: (edit.item.area is not Area.FILE, edit.item)):
        yield from map(printable, diff_of(workspaces.copies, edit, name_of(edit.item, _root(calls))))


def _worth_showing(claims: Sequence[ClaimedEdit]) -> list[Edit]:
    """Changes that follow on each other are shown as one. What somebody else did in between is left out."""
    runs: list[list[Edit]] = []
    latest: dict[object, list[Edit]] = {}
    for edit in (claim.edit for claim in claims):
        if (run := latest.get(edit.item)) is None or run[-1].after != edit.before:
            run = latest[edit.item] = []
            runs.append(run)
        run.append(edit)
    edits = [edit for run in runs for edit in net(run)]
    return list(filter(is_shown, edits)) or edits


def steps(undo: Undo, calls: Sequence[KeptCall], *, dry: bool) -> Iterator[str]:
    """What is restored or removed, and then what is left alone."""
    done, root = [each for each in undo.reversals if each.is_to_do], _root(calls)
    shown = [each for each in done if is_shown(Edit(0, each.item, each.current, each.wanted))] or done
    shown.sort(key=lambda each: (each.item.area is not Area.FILE, each.item))
    yield from (f"  {_verb(each, dry):<9} {name_of(each.item, root)}" for each in shown[: None if dry else _MAX_LINES])
    if not dry and len(shown) > _MAX_LINES:
        yield f"  and {len(shown) - _MAX_LINES:,} more"
    for each in (each for each in undo.reversals if each.problem):
        verb = "Only partly taken back" if each.is_to_do else "Left alone"
        yield printable(f"{verb}: {name_of(each.item, root)}: {each.problem}")


def outcome(undo: Undo, calls: Sequence[KeptCall], *, dry: bool) -> Iterator[str]:
    is_any = any(each.is_to_do for each in undo.reversals)
    head = "Nothing to take back of" if not is_any else "Would take back" if dry else "Took back"
    yield f"{head} {title(calls[0])}" + (f", and {len(calls) - 1:,} after it" if calls[1:] else "")
    yield from list(steps(undo, calls, dry=dry)) or ["Everything is already as it was before."]
    if undo.has_reached_a_remote:
        yield f"What it did beyond this machine stands: undo cannot take back {_BEYOND}."
    elif not all(call.kinds == ("edits",) or not call.session for call in calls):
        yield f"Undo restores files and git's state. It cannot take back {_BEYOND}."


def _verb(each: Reversal, dry: bool) -> str:
    return ("remove" if each.wanted is None else "restore") + ("" if dry else "d")
