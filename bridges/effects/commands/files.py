"""What removing, writing or moving a file comes to, given where it is and whether it can be had back.

A file can be had back if the session made it, it is temporary, a cache or ignored build output, or git's index holds it
unchanged. One that git stores through a filter counts as changed, since no filter may be run. Moving a file to a
temporary place counts as removing it. A missing path passes only inside a repository, since elsewhere the tool may run
on another disk.
"""

import os
import posixpath
from collections.abc import Iterator
from functools import cache
from itertools import repeat

from attrs import Factory, define

from turnkeel.actors.commands import EffectKind, Footprint, ancestry
from turnkeel.bridges.effects.commands.budget import STEP, Budget, Unreadable
from turnkeel.bridges.effects.commands.disk import Disk, TooManyFiles, repository
from turnkeel.bridges.effects.commands.globs import is_glob
from turnkeel.bridges.effects.commands.outcome import COMPUTED, CommandEffects, brief
from turnkeel.bridges.effects.commands.places import PathKind, Places, is_stream, portable, within

BLANK_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
_MAX_PATH = 4096


@define
class Files:
    """One machine's files, during one call. Paths come from ``resolve``, and may be globs."""

    outcome: CommandEffects
    places: Places
    footprint: Footprint
    disk: Disk | None
    """None for a transcript and for another machine."""
    fetched: set[str] = Factory(set)
    """What this call downloads."""
    _links: dict[str, str] = Factory(dict)
    _uncommitted: dict[tuple[str, bool], str] = Factory(dict)

    @property
    def budget(self) -> Budget:
        return self.outcome.budget

    def elsewhere(self) -> "Files":
        """Another machine's or a container's, where there is no workspace."""
        self.budget.spend(4 * STEP)
        return Files(self.outcome, Places(self.budget), Footprint(), None)

    def resolve(self, directory: str, name: str, *, follow: bool = True) -> str:
        """The absolute path. Without ``follow``, a link stands for itself unless a slash comes after it."""
        if len(name) > _MAX_PATH:
            raise Unreadable("names a path that is too long")
        path = name if name.startswith(COMPUTED) else posixpath.join(directory, portable(name))
        self._pay_for(path)
        if COMPUTED in path or is_stream(posixpath.normpath(path)):
            return path
        path = "/" + path.lstrip("/")
        follow = follow or path.endswith(("/", "/.", "/.."))
        self.budget.spend(6 * len(self._links))
        plain = posixpath.normpath(path)
        for link, target in self._links.items():
            if within(plain, link) and (follow or plain != link):
                plain = posixpath.normpath(path := target + plain[len(link) :])
                self._pay_for(path)
        if self.disk is None:
            return plain
        folder, last = posixpath.split(path)
        return os.path.realpath(path) if follow else posixpath.join(os.path.realpath(folder), last)

    def _pay_for(self, path: str, passes: int = 1) -> None:
        """For going through each folder above ``path``."""
        self.budget.spend(passes * (100 + len(path) + path.count("/") * (50 + len(path) // 32)))

    def is_folder(self, path: str) -> bool:
        return self.disk is not None and os.path.isdir(path)

    def is_missing(self, path: str) -> bool:
        """Whether the disk shows that it is not there."""
        is_coming = any(above in self.outcome.made for above in ancestry(path))
        return self.disk is not None and not os.path.lexists(path) and not is_coming

    def read(self, path: str) -> None:
        """A tool shows the file to the agent, which may then write it anew."""
        self.outcome.opened.add(path)

    def create(self, path: str) -> None:
        """Make a folder or an empty file, unless it is there."""
        if not self.is_folder(path) and self._may_write(path, "creates"):
            self._note_made(path)

    def append(self, path: str) -> None:
        """Change a file and keep its content."""
        if self._may_write(path, "changes") and self.disk is not None:
            self._note_made(path)

    def edit(self, path: str) -> None:
        """Change parts of a file."""
        self.append(path)
        self.outcome.opened.add(path)

    def overwrite(self, path: str) -> None:
        """Give a file new content, whether or not it is there."""
        if not self._may_write(path, "writes"):
            return
        path = path.replace(COMPUTED, "*")
        is_known = path in self.footprint.opened or path in self.outcome.opened
        is_there = self._was_filled(path) or (self.disk is not None and (is_glob(path) or _has_content(path)))
        if is_there and not is_known and (loss := self._loss(path, missing="")):
            self.outcome.note(EffectKind.DESTROYS, f"overwrites {self._shown(path)}, {loss}")
        self._note_made(path)
        self.outcome.opened.add(path)

    def empty(self, path: str) -> None:
        """Unlike a write, this is worth doing only to a file that is there."""
        if self._may_write(path, "empties"):
            if loss := self._loss(path.replace(COMPUTED, "*")):
                self.outcome.note(EffectKind.DESTROYS, f"empties {self._shown(path)}, {loss}")
            self._note_made(path)

    def remove(self, path: str) -> None:
        if self._may_take(path, "removes") and (loss := self._loss(path)):
            self.outcome.note(EffectKind.DESTROYS, f"removes {self._shown(path)}, {loss}")

    def move(self, source: str, target: str) -> None:
        if is_stream(target):
            return self.remove(source)
        loss = self._loss(source) if self._may_take(source, "moves") else ""
        self.copy(source, target)
        if not loss:
            return None
        # From there it could be removed without a question.
        if self.places.of(target) is PathKind.TEMPORARY or self._is_cache(target):
            self.outcome.note(EffectKind.DESTROYS, f"moves {self._shown(source)}, {loss}, to a temporary place")
        self.outcome.filled.add(target)
        for above in ancestry(target):
            self.outcome.made.pop(above, None)
        return None

    def copy(self, source: str, target: str) -> None:
        """``target`` is the new name, and not the folder that it goes in."""
        if source in BLANK_DEVICES:
            return self.empty(target)
        if self.disk is None or not self.is_folder(source) or not self.is_folder(target):
            return self.overwrite(target)
        try:
            for file in self.disk.files(source, self._is_cache):
                self.overwrite(posixpath.join(target, os.path.relpath(file, source)))
        except TooManyFiles as error:
            raise Unreadable(f"copies more into {self._shown(target)} than can be checked") from error
        return None

    def link(self, target: str, name: str) -> None:
        if self.places.holds_own(target) and not self.is_folder(target):
            self._note_own("links to", target)
        self.overwrite(name)
        self._links[name] = target

    def hand_over(self, path: str) -> None:
        """A program whose work is not known is given ``path``."""
        if COMPUTED not in path and not is_glob(path) and self.places.is_own(path):
            self._note_own("may change", path)

    def hand_over_text(self, text: str) -> None:
        """The same for a script or a patch, in which a path may stand anywhere."""
        self.budget.spend(len(text) // 8)
        if named := next((name for name in self.places.own_names() if name in text), None):
            self.outcome.note(EffectKind.ALTERS_SYSTEM, f"may change {named}, which is part of what guards this agent")

    def uncommitted(self, directory: str, *, untracked: bool) -> str:
        """Which files of the repository hold work that git lacks, for a detail."""
        if self.disk is None or not (root := repository(directory)):
            return ""
        if (root, untracked) not in self._uncommitted:
            try:
                paths = self.disk.untracked(root) if untracked else self.disk.changed(root)
            except TooManyFiles:
                paths = []
            self._uncommitted[root, untracked] = self._some(paths)
        return self._uncommitted[root, untracked]

    def _may_write(self, path: str, verb: str) -> bool:
        """Note the write, and say whether it is an ordinary one."""
        self._pay_for(path, 3)
        if is_stream(path):
            return False
        folder, name = posixpath.split(path)
        if COMPUTED in folder or name == COMPUTED or not folder:
            self.outcome.note(EffectKind.UNREADABLE, f"{verb} a path that is computed: {brief(self._shown(path))}")
            return False
        path = posixpath.join(posixpath.normpath(folder), name.replace(COMPUTED, "*"))
        if path.startswith(("/dev/tcp/", "/dev/udp/")):
            self.outcome.note(EffectKind.PUBLISHES, f"sends data to {brief(path)}")
        elif self.places.is_own(path):
            self._note_own(verb, path)
        elif self.places.of(path) is PathKind.OUTSIDE:
            self.outcome.note(EffectKind.ALTERS_SYSTEM, f"{verb} {self._shown(path)}, which is outside the workspace")
        else:
            self.outcome.note(EffectKind.EDITS)
            return True
        return False

    def _may_take(self, path: str, verb: str) -> bool:
        """Note that ``path`` leaves its place, and say whether its content is still to be judged."""
        self._pay_for(path, 3)
        if COMPUTED in path:
            self.outcome.note(EffectKind.UNREADABLE, f"{verb} a path that is computed: {brief(self._shown(path))}")
            return False
        if self.places.holds_own(path):
            self._note_own(verb, path)
        elif self.places.of(path) is PathKind.OUTSIDE:
            self.outcome.note(EffectKind.ALTERS_SYSTEM, f"{verb} {self._shown(path)}, which is outside the workspace")
            if verb == "removes":
                self.outcome.note(EffectKind.DESTROYS)
            return False
        else:
            self.outcome.note(EffectKind.EDITS)
        return True

    def _note_own(self, verb: str, path: str) -> None:
        how = "which is" if self.places.is_own(path) and not is_glob(path) else "which takes in"
        self.outcome.note(EffectKind.ALTERS_SYSTEM, f"{verb} {self._shown(path)}, {how} part of what guards this agent")

    def _note_made(self, path: str) -> None:
        if COMPUTED in path or is_glob(path) or self._is_made(path) or self._was_filled(path):
            return
        if self.disk is None:
            earlier = self.footprint.opened.listed()
            self.budget.spend(len(earlier))
            is_known = path in earlier or any(map(str.startswith, earlier, repeat(path.rstrip("/") + "/")))
            made = "" if is_known or self.outcome.opened.any_within(path) else path
        else:
            made = next((above for above in reversed(ancestry(path)) if not os.path.lexists(above)), "")
        # If the workspace itself is missing, the command runs on another disk than this one.
        if made and not any(within(workspace, made) for workspace in self.places.workspaces):
            self.outcome.made[made] = None

    def _is_made(self, path: str) -> bool:
        return any(
            (above in self.footprint.made or above in self.outcome.made) and not self._was_filled(above)
            for above in ancestry(path)
        )

    def _was_filled(self, path: str) -> bool:
        """Whether this very call has moved something there, which the disk does not show yet."""
        filled = self.outcome.filled
        if not filled.listed:
            return False
        self._pay_for(path)
        fixed = next(above for above in ancestry(path) if not is_glob(above))
        return filled.any_within(fixed) or filled.any_above(path)

    def _is_cache(self, path: str) -> bool:
        if self.places.is_cache(path):
            return True
        if not self.places.is_output(path) or not self.places.workspaces:
            return False
        return self.disk is None or self.disk.is_ignored(path)

    def is_spare(self, path: str) -> bool:
        return self.places.of(path) is PathKind.TEMPORARY or self._is_made(path) or self.places.is_cache(path)

    def _loss(self, path: str, missing: str = "which cannot be seen from here") -> str:
        """What cannot be had back of ``path``, as a clause. Nothing if all of it can."""
        if self._was_filled(path):
            return "to which this command moves what cannot be had back"
        if self.is_spare(path):
            return ""
        if self.disk is None:
            return "" if self._is_cache(path) else "which this session did not make"
        try:
            found = self.disk.matches(path)
            lost = list(self._lacking(self.disk, found))
        except TooManyFiles:
            return "which is too large to check"
        if not found:
            # Outside a repository, nothing shows that the command runs on this disk.
            return "" if repository(path) else missing
        if lost == [path]:
            return "whose changes git does not hold" if self.disk.is_tracked(path) else "which git does not hold"
        count = "1 file" if len(lost) == 1 else f"{len(lost):,} files"
        return f"which has {count} that git does not hold ({self._some(lost)})" if lost else ""

    def _lacking(self, disk: Disk, found: list[str]) -> Iterator[str]:
        real = cache(os.path.realpath)
        for name in found:
            match = posixpath.join(real(posixpath.dirname(name)), posixpath.basename(name))
            if not self._is_cache(match):
                yield from (file for file in disk.files(match, self.is_spare) if not disk.git_holds(file))

    def _shown(self, path: str) -> str:
        return brief(self.places.relative(path), 200) + ("/" if path != "/" and self.is_folder(path) else "")

    def _some(self, paths: list[str]) -> str:
        named = ", ".join(map(self._shown, paths[:3]))
        return f"{named} and {len(paths) - 3:,} more" if len(paths) > 3 else named


def _has_content(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0
