"""What removing, writing or moving a file comes to, given where it is and what ``losses`` says would go."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from itertools import repeat

from attrs import Factory, define

from turnkeel.actors.commands import EffectKind, Footprint, ancestry
from turnkeel.bridges.effects.commands.budget import STEP, Budget, Unreadable
from turnkeel.bridges.effects.commands.disk import Disk, TooManyFiles
from turnkeel.bridges.effects.commands.globs import is_glob
from turnkeel.bridges.effects.commands.losses import Loss, Losses
from turnkeel.bridges.effects.commands.outcome import COMPUTED, CommandEffects, Leeway
from turnkeel.bridges.effects.commands.places import PathKind, Places, is_stream, portable, within
from turnkeel.bridges.effects.commands.secrets import SecretFlow
from turnkeel.bridges.terminal import brief

BLANK_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
_MAX_PATH = 4096


class Machine(Enum):
    THIS = auto()
    CONTAINER = auto()
    """One that runs on this machine."""
    OTHER = auto()


@define
class Files:
    """One machine's files, during one call. Paths come from ``resolve``, and may be globs."""

    losses: Losses
    secrets: SecretFlow
    is_unprotected: bool = False
    """The checkpoint failed, wholly or in part, so that even an ordinary edit may be for good."""
    machine: Machine = Machine.THIS
    redirects_git: bool = False
    """The command may point git at another repository than the one that it is in."""
    assigned: dict[str, str] = Factory(dict)
    """The variables that this call has set anywhere, even for one command."""
    branches: dict[str, str] = Factory(dict)
    """The branch to which this call has switched each repository."""
    folders: set[str] = Factory(set)
    """Those that this call has made."""
    fetched: set[str] = Factory(set)
    """What this call downloads."""
    _links: dict[str, str] = Factory(dict)
    _absent: frozenset[str] = frozenset()

    @property
    def outcome(self) -> CommandEffects:
        return self.losses.outcome

    @property
    def places(self) -> Places:
        return self.losses.places

    @property
    def disk(self) -> Disk | None:
        return self.losses.disk

    @property
    def budget(self) -> Budget:
        return self.outcome.budget

    def elsewhere(self) -> "Files":
        """Another machine's or a container's, where there is no workspace."""
        self.budget.spend(4 * STEP)
        return Files(Losses(self.outcome, Places(self.budget), Footprint(), None), self.secrets, machine=Machine.OTHER)

    def resolve(self, directory: str, name: str, *, follow: bool = True) -> str:
        """The absolute path. Without ``follow``, a link stands for itself unless a slash comes after it."""
        if len(name) > _MAX_PATH:
            raise Unreadable("names a path that is too long")
        path = name if name.startswith(COMPUTED) else posixpath.join(directory, portable(name))
        self.budget.pay_for_path(path)
        if COMPUTED in path or is_stream(posixpath.normpath(path)):
            return path
        path = "/" + path.lstrip("/")
        follow = follow or path.endswith(("/", "/.", "/.."))
        self.budget.spend(6 * len(self._links))
        plain = posixpath.normpath(path)
        for link, target in self._links.items():
            if within(plain, link) and (follow or plain != link):
                plain = posixpath.normpath(path := target + plain[len(link) :])
                self.budget.pay_for_path(path)
        if self.disk is None:
            return plain
        folder, last = posixpath.split(path)
        return os.path.realpath(path) if follow else posixpath.join(os.path.realpath(folder), last)

    def is_folder(self, path: str) -> bool:
        return self.disk is not None and (path in self.folders or self.disk.is_folder(path))

    def is_there(self, path: str) -> bool:
        return self.disk is not None and os.path.lexists(path)

    def is_missing(self, path: str) -> bool:
        """Whether the disk shows that it is not there."""
        is_coming = any(above in self.outcome.made for above in ancestry(path))
        return self.disk is not None and not os.path.lexists(path) and not is_coming

    @contextmanager
    def lacking(self, paths: Iterable[str]) -> Iterator[None]:
        """What is done inside happens only if ``paths`` hold nothing. One with a last slash is a whole folder."""
        outer, self._absent = self._absent, self._absent.union(paths)
        self.budget.spend(len(self._absent))
        try:
            yield
        finally:
            self._absent = outer

    def _is_absent(self, path: str) -> bool:
        if not self._absent or self.losses.was_filled(path):
            return False
        self.budget.pay_for_path(path)
        return path in self._absent or any(f"{above}/" in self._absent for above in ancestry(path)[1:])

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
        if self.is_unprotected and COMPUTED not in path and (loss := self.losses.of(path, "")) and loss.uncopied:
            self.note_loss(f"changes {self.losses.shown(path)}, {loss.clause}", loss)
        self.outcome.opened.add(path)

    def overwrite(self, path: str) -> None:
        """Give a file new content, whether or not it is there."""
        if self._is_absent(path):
            self.append(path)
            return
        if not self._may_write(path, "writes"):
            return
        path = path.replace(COMPUTED, "*")
        is_there = self.losses.was_filled(path) or (self.disk is not None and (is_glob(path) or _has_content(path)))
        if is_there and not self._is_an_edit(path) and (loss := self.losses.of(path, missing="")):
            self.note_loss(f"overwrites {self.losses.shown(path)}, {loss.clause}", loss)
        self._note_made(path)
        self.outcome.opened.add(path)

    def _is_an_edit(self, path: str) -> bool:
        """Writing anew a file that the agent has read whole is one, unless the checkpoint could not copy it."""
        is_known = path in self.losses.footprint.opened or path in self.outcome.opened
        return is_known and not self.losses.was_filled(path) and not self.losses.uncopied([path])

    def produce(self, path: str) -> None:
        """A build writes its output there. A disk will show that, and a transcript has only this."""
        if self.disk is None and self.places.of(path) is PathKind.WORKSPACE:
            self._note_made(path)

    def empty(self, path: str) -> None:
        """Unlike a write, this is worth doing only to a file that is there."""
        if self._is_absent(path):
            self.append(path)
        elif self._may_write(path, "empties"):
            if loss := self.losses.of(path.replace(COMPUTED, "*")):
                self.note_loss(f"empties {self.losses.shown(path)}, {loss.clause}", loss)
            self._note_made(path)

    def remove(self, path: str) -> None:
        if self._may_take(path, "removes") and (loss := self.losses.of(path)):
            self.note_loss(f"removes {self.losses.shown(path)}, {loss.clause}", loss)

    def move(self, source: str, target: str) -> None:
        if is_stream(target):
            return self.remove(source)
        loss = self.losses.of(source) if self._may_take(source, "moves") else None
        self.copy(source, target)
        if not loss:
            return None
        # From there it could be removed without a question.
        if self.places.of(target) is PathKind.TEMPORARY or self.losses.is_cache(target):
            self.note_loss(f"moves {self.losses.shown(source)}, {loss.clause}, to a temporary place", loss)
        self.outcome.filled.add(target)
        self.outcome.moved_uncopied = self.outcome.moved_uncopied or loss.uncopied
        for above in ancestry(target):
            self.outcome.made.pop(above, None)
        return None

    def copy(self, source: str, target: str) -> None:
        """``target`` is the new name, and not the folder that it goes in."""
        if source in BLANK_DEVICES:
            return self.empty(target)
        self.secrets.store(self.secrets.in_file(source, self.losses), target)
        if self.disk is None or not self.is_folder(source) or not self.is_folder(target):
            return self.overwrite(target)
        try:
            for file in self.disk.files(source, self.losses.is_cache):
                self.overwrite(posixpath.join(target, os.path.relpath(file, source)))
        except TooManyFiles as error:
            raise Unreadable(f"copies more into {self.losses.shown(target)} than can be checked") from error
        return None

    def link(self, target: str, name: str) -> None:
        if self.places.holds_own(target) and not self.is_folder(target):
            self._note_own("links to", target)
        self.overwrite(name)
        self._links[name] = target

    def hand_over(self, path: str) -> None:
        """A program whose work is not known is given ``path``."""
        self.outcome.handed.append(path)
        if COMPUTED not in path and not is_glob(path) and self.places.is_own(path):
            self._note_own("may change", path)

    def hand_over_text(self, text: str) -> None:
        """The same for a script or a patch, in which a path may stand anywhere."""
        self.budget.spend(len(text) // 8)
        if named := next((name for name in self.places.own_names() if name in text), None):
            detail = f"may change {named}, which is part of what guards this agent"
            self.outcome.note(EffectKind.ALTERS_SYSTEM, detail, needs=Leeway.NEVER)

    def note_loss(self, detail: str, loss: Loss) -> None:
        self.outcome.note(EffectKind.DESTROYS, detail, is_kept=loss.uncopied == "")
        self.outcome.note_copy(loss.uncopied)

    def _may_write(self, path: str, verb: str) -> bool:
        """Note the write, and say whether it is an ordinary one."""
        self.budget.pay_for_path(path, 3)
        if is_stream(path):
            return False
        folder, name = posixpath.split(path)
        if COMPUTED in folder or name == COMPUTED or not folder:
            self.outcome.note(
                EffectKind.UNREADABLE, f"{verb} a path that is computed: {brief(self.losses.shown(path))}"
            )
            return False
        path = posixpath.join(posixpath.normpath(folder), name.replace(COMPUTED, "*"))
        if path.startswith(("/dev/tcp/", "/dev/udp/")):
            self.outcome.note(EffectKind.PUBLISHES, f"sends data to {brief(path)}")
        elif self.places.is_own(path):
            self._note_own(verb, path)
        elif self.places.of(path) is PathKind.OUTSIDE:
            self._note_outside(verb, path)
        else:
            self.outcome.note(EffectKind.EDITS)
            self.outcome.touched.append(path)
            if self.disk is None and verb != "creates":
                self.outcome.edited[path] = None
            return True
        return False

    def _may_take(self, path: str, verb: str) -> bool:
        """Note that ``path`` leaves its place, and say whether its content is still to be judged."""
        self.budget.pay_for_path(path, 3)
        if COMPUTED in path:
            self.outcome.note(
                EffectKind.UNREADABLE, f"{verb} a path that is computed: {brief(self.losses.shown(path))}"
            )
            return False
        if self.places.holds_own(path):
            self._note_own(verb, path)
        elif self.places.of(path) is PathKind.OUTSIDE:
            self._note_outside(verb, path)
            if verb == "removes":
                self.outcome.note(EffectKind.DESTROYS)
            return False
        else:
            self.outcome.note(EffectKind.EDITS)
            self.outcome.touched.append(path)
        return True

    def _note_outside(self, verb: str, path: str) -> None:
        self.outcome.touched.append(path)
        detail = f"{verb} {self.losses.shown(path)}, which is outside the workspace"
        self.outcome.note(EffectKind.ALTERS_SYSTEM, detail, needs=Leeway.OPERANDS)
        if self.disk is not None and self.losses.checkpoint is not None and (found := self.disk.matches(path)):
            self.outcome.note_copy(self.losses.uncopied(found))

    def _note_own(self, verb: str, path: str) -> None:
        how = "which is" if self.places.is_own(path) and not is_glob(path) else "which takes in"
        detail = f"{verb} {self.losses.shown(path)}, {how} part of what guards this agent"
        self.outcome.note(EffectKind.ALTERS_SYSTEM, detail, needs=Leeway.NEVER)

    def _note_made(self, path: str) -> None:
        if COMPUTED in path or is_glob(path) or self.losses.is_made(path) or self.losses.was_filled(path):
            return
        if self.disk is None:
            earlier = self.losses.footprint.opened.listed()
            self.budget.spend(len(earlier))
            is_known = path in earlier or any(map(str.startswith, earlier, repeat(path.rstrip("/") + "/")))
            made = "" if is_known or self.outcome.opened.any_within(path) else path
        else:
            made = next((above for above in reversed(ancestry(path)) if not os.path.lexists(above)), "")
        # If the workspace itself is missing, the command runs on another disk than this one.
        if made and not any(within(workspace, made) for workspace in self.places.workspaces):
            self.outcome.made[made] = None


def _has_content(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0
