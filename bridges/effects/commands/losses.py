"""What could not be had back if a path were removed or overwritten.

A file can be had back if it is temporary, a cache or ignored build output, if git's last commit holds it as it is, or
if it is the session's own. A checkpoint has seen whose it is. Without one, that is taken from the session's earlier
calls. A missing path passes only inside a repository or a checkpoint, since elsewhere the tool may run on another disk.
"""

import os
import posixpath
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import dropwhile
from typing import NamedTuple, Protocol

from attrs import define

from turnkeel.actors.commands import Footprint, ancestry
from turnkeel.bridges.effects.commands.disk import Disk, TooManyFiles
from turnkeel.bridges.effects.commands.globs import is_glob
from turnkeel.bridges.effects.commands.outcome import CommandEffects
from turnkeel.bridges.effects.commands.places import PathKind, Places
from turnkeel.bridges.effects.git import repository
from turnkeel.bridges.terminal import brief


class Checkpoint(Protocol):
    """The copy of the workspace that was made just before the call."""

    @property
    def roots(self) -> tuple[str, ...]: ...

    def sees(self, path: str) -> bool:
        """Whether ``path`` is in one of the roots."""

    def not_its_own(self, paths: list[str]) -> list[str]:
        """The files that hold anything but what this session made."""

    def lacks(self, paths: list[str]) -> list[str]:
        """The files and folders of which there is no whole copy."""


class FailedCheckpoint:
    roots: tuple[str, ...] = ()

    def sees(self, path: str) -> bool:
        return False

    def not_its_own(self, paths: list[str]) -> list[str]:
        return paths

    def lacks(self, paths: list[str]) -> list[str]:
        return paths


class Loss(NamedTuple):
    clause: str
    uncopied: str | None = None
    """Which of it the checkpoint lacks, if any. None where there are no checkpoints."""


@define
class Losses:
    outcome: CommandEffects
    places: Places
    footprint: Footprint
    disk: Disk | None
    """None for a transcript and for another machine."""
    checkpoint: Checkpoint | None = None
    is_judged: bool = True
    """False for a first reading, which only finds out what a call touches."""

    def of(self, path: str, missing: str = "which cannot be seen from here") -> Loss | None:
        """``path`` may be a glob."""
        if not self.is_judged:
            return None
        if self.was_filled(path):
            return Loss("to which this command moves what cannot be had back", self.outcome.moved_uncopied)
        if self.is_spare(path):
            return None
        if self.disk is None:
            return None if self.is_cache(path) or self._is_scripted(path) else Loss("which this session did not make")
        try:
            found = self.disk.matches(path)
        except TooManyFiles:
            return Loss("which is too large to check", self.uncopied([_fixed_part(path)]))
        if not found:
            # Nothing else shows that the command runs on this disk.
            is_here = repository(path) or (self.checkpoint is not None and self.checkpoint.sees(path))
            return None if is_here or not missing else Loss(missing, self.uncopied([path]))
        try:
            lost = self.unsaved(found)
        except TooManyFiles:
            return Loss("which is too large to check", self.uncopied(found))
        if lost == [path]:
            clause = "whose changes git does not hold" if self.disk.is_tracked(path) else "which git does not hold"
        else:
            count = "1 file" if len(lost) == 1 else f"{len(lost):,} files"
            clause = f"which has {count} that git does not hold ({self.some(lost)})"
        return Loss(clause, self.uncopied(lost)) if lost else None

    def unsaved(self, paths: Iterable[str]) -> list[str]:
        """The user's unsaved files, among and beneath ``paths``. Raises TooManyFiles."""
        lost = list(self._uncommitted(paths))
        return self.checkpoint.not_its_own(lost) if lost and self.checkpoint is not None else lost

    def uncopied(self, paths: list[str]) -> str | None:
        if self.checkpoint is None:
            return None
        lacking = self.checkpoint.lacks(paths)
        # A repository's files are too many to be worth naming.
        return self.some(list(dict.fromkeys("".join(path.partition("/.git/")[:2]) for path in lacking)))

    def is_spare(self, path: str) -> bool:
        return self.places.of(path) is PathKind.TEMPORARY or self.is_made(path) or self.places.is_cache(path)

    def is_scratch(self, path: str) -> bool:
        """Whether the session may do as it likes with this one file."""
        return self.is_spare(path) or (self.checkpoint is not None and not self.checkpoint.not_its_own([path]))

    def is_cache(self, path: str) -> bool:
        if self.places.is_cache(path):
            return True
        if not self.places.is_output(path) or not self.places.workspaces:
            return False
        return self.disk is None or (self.is_judged and self.disk.is_ignored(path))

    def is_made(self, path: str) -> bool:
        """By this very call, or with no checkpoint to say, by an earlier one."""
        earlier = self.footprint.made if self.checkpoint is None else ()
        return any(
            (above in earlier or above in self.outcome.made) and not self.was_filled(above) for above in ancestry(path)
        )

    def was_filled(self, path: str) -> bool:
        """Whether this very call has moved something there, which the disk does not show yet."""
        filled = self.outcome.filled
        if not filled.listed:
            return False
        self.outcome.budget.pay_for_path(path)
        return filled.any_within(_fixed_part(path)) or filled.any_above(path)

    def is_own_edit(self, path: str) -> bool:
        """Whether, by a transcript, the changes to a file are the session's. A script names it from any folder."""
        edited, name = [*self.footprint.edited.listed(), *self.outcome.edited], "/" + self.places.relative(path)
        self.outcome.budget.spend(4 * len(edited))
        is_edited = any(each == path or each.endswith(name) or path.endswith("/" + each) for each in edited)
        return is_edited and not self.was_filled(path)

    def shown(self, path: str) -> str:
        is_folder = self.disk is not None and os.path.isdir(path) and not (path.endswith("/") or os.path.islink(path))
        return brief(self.places.relative(path), 200) + ("/" if is_folder else "")

    def some(self, paths: list[str]) -> str:
        named = ", ".join(map(self.shown, paths[:3]))
        return f"{named} and {len(paths) - 3:,} more" if len(paths) > 3 else named

    def _is_scripted(self, path: str) -> bool:
        """Whether a script that the session wrote and ran has made it, or a folder that it is in."""
        names = self.places.relative(path).split("/")
        return self.places.of(path) is PathKind.WORKSPACE and any(map(self.footprint.has_scripted, names))

    def _uncommitted(self, paths: Iterable[str]) -> Iterator[str]:
        disk = self.disk
        assert disk is not None
        real = cache(os.path.realpath)
        for name in paths:
            match = posixpath.join(real(posixpath.dirname(name)), posixpath.basename(name))
            if not self.is_cache(match):
                unheld = (file for file in disk.files(match, self.is_spare) if not disk.git_holds(file))
                # A build's folder may be ignored file by file. The first that is not ends the asking.
                yield from dropwhile(self.is_cache, unheld) if self.places.is_output(match) else unheld


def _fixed_part(path: str) -> str:
    return next(above for above in ancestry(path) if not is_glob(above))
