"""A change as a person reads it: a unified diff for text, and one line for anything else."""

import difflib
from collections.abc import Iterator

from turnkeel.bridges.effects.checkpoints.copies import LARGE_BYTES, Copies
from turnkeel.bridges.effects.checkpoints.database import CheckpointFailed
from turnkeel.bridges.effects.checkpoints.states import Edit, FileState, Shape

_MAX_COMPARED = 5000
"""Lines between the first and the last that differ. Comparing more could take minutes, so they are all shown."""
_CONTEXT = 3


def how(before: FileState | None, after: FileState | None) -> str:
    return "added" if before is None else "removed" if after is None else "changed"


def diff_of(copies: Copies, edit: Edit, name: str) -> Iterator[str]:
    """Its lines, which are not yet fit for a terminal."""
    before, after = edit.before, edit.after
    old, new = _lines(copies, before), _lines(copies, after)
    if old is None or new is None or old == new:
        yield f"{how(before, after)} {name}: {' -> '.join(_about(each) for each in (before, after) if each)}"
        return
    if before and after and before.mode != after.mode:
        yield f"changed {name}: mode {before.mode:o} -> {after.mode:o}"
    yield "--- /dev/null" if before is None else f"--- a/{name}"
    yield "+++ /dev/null" if after is None else f"+++ b/{name}"
    for line in _hunks(old, new):
        yield line.removesuffix("\n")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    start = next((place for place, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), None)
    start = min(len(old), len(new)) if start is None else start
    pairs = zip(reversed(old[start:]), reversed(new[start:]), strict=False)
    end = next((place for place, (one, other) in enumerate(pairs) if one != other), min(len(old), len(new)) - start)
    start, end = max(start - _CONTEXT, 0), max(end - _CONTEXT, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if min(len(old), len(new)) > _MAX_COMPARED:
        groups = [[("replace", 0, len(old), 0, len(new))]]
    else:
        groups = list(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT))
    for group in groups:
        (_, first_old, _, first_new, _), (_, _, last_old, _, last_new) = group[0], group[-1]
        yield f"@@ -{_span(start, first_old, last_old)} +{_span(start, first_new, last_new)} @@\n"
        for tag, old_from, old_to, new_from, new_to in group:
            yield from (f"{' ' if tag == 'equal' else '-'}{line}" for line in old[old_from:old_to])
            yield from (f"+{line}" for line in new[new_from:new_to] if tag != "equal")


def _span(offset: int, first: int, last: int) -> str:
    return f"{offset + first + (last > first)},{last - first}"


def _lines(copies: Copies, state: FileState | None) -> list[str] | None:
    if state is None:
        return []
    if not state.has_copy or state.size > LARGE_BYTES:
        return None
    try:
        content = copies.read(state.content)
    except CheckpointFailed:
        return None
    return None if b"\0" in content else [line.decode(errors="backslashreplace") for line in content.splitlines(True)]


def _about(state: FileState) -> str:
    if state.shape is Shape.VALUE:
        return ", ".join(
            line if line.startswith("ref: ") else line[:12] + line[40:] for line in state.content.split("\n")
        )
    if state.shape is Shape.LINK:
        return f"a link to {state.content!r}"
    what = f"{state.size:,} bytes, mode {state.mode:o}" if state.shape is Shape.FILE else f"a {state.shape}"
    return f"{what}, with no copy" if state.lack else what
