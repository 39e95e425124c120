"""Puts files back. Each changes in one step, and no link on the way to it is followed."""

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from attrs import define

from turnkeel.bridges.effects.checkpoints.copies import Copies
from turnkeel.bridges.effects.checkpoints.coverage import DRAFT
from turnkeel.bridges.effects.checkpoints.database import CheckpointFailed
from turnkeel.bridges.effects.checkpoints.looking import state_of
from turnkeel.bridges.effects.checkpoints.states import (
    Area,
    FileState,
    ItemKey,
    Lack,
    Shape,
    Stamp,
    is_same,
    stamp_of,
    uncopied,
)

_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
_NOT_A_FOLDER = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


@define
class Reversal:
    """What is to become of one thing. With a ``problem``, that is not all the way back."""

    item: ItemKey
    current: FileState | None
    wanted: FileState | None
    problem: str = ""
    stamp: Stamp | None = None
    source: "Reversal | None" = None
    """Where it was moved to, if it has no copy and so can only be moved back."""
    is_moved: bool = False

    @property
    def is_to_do(self) -> bool:
        return not is_same(self.current, self.wanted)

    def give_up(self, problem: str) -> None:
        self.wanted, self.problem = self.current, problem


@contextmanager
def _parent(path: str, *, make: bool = False) -> Iterator[tuple[int, str]]:
    """The open folder that ``path`` is in, and its name there. Raises OSError if a link or a file is in the way."""
    *folders, name = path.strip("/").split("/")
    opened = os.open("/", _FOLDER)
    try:
        for folder in folders:
            try:
                inner = os.open(folder, _FOLDER, dir_fd=opened)
            except FileNotFoundError:
                if not make:
                    raise
                os.mkdir(folder, dir_fd=opened)
                inner = os.open(folder, _FOLDER, dir_fd=opened)
            os.close(opened)
            opened = inner
        yield opened, name
    finally:
        os.close(opened)


def _is(shape: Shape, state: FileState | None) -> bool:
    return state is not None and state.shape is shape


class FileRestorer:
    def __init__(self, copies: Copies, file_bytes: int) -> None:
        self._copies = copies
        self._file_bytes = file_bytes

    def look(self, item: ItemKey, expected: FileState | None) -> Reversal:
        """What is there now, of which a copy is made. What lies beyond a link is not there."""
        reversal = Reversal(item, None, None)
        try:
            with _parent(item.path) as (folder, name):
                status = os.lstat(name, dir_fd=folder)
                if name == ".git" and stat.S_ISDIR(status.st_mode):
                    state: FileState | None = FileState(Shape.REPOSITORY, 0, 0, str(status.st_ino), Lack.HISTORY)
                elif expected and expected.lack and uncopied(status, expected.lack) == expected:
                    state = expected
                else:
                    state = state_of(self._copies, self._file_bytes, folder, name, status)
        except OSError as error:
            reversal.problem = "" if error.errno in _NOT_A_FOLDER else f"it cannot be read: {error.strerror}"
            return reversal
        reversal.current = reversal.wanted = state or uncopied(status, Lack.UNREADABLE)
        reversal.stamp = stamp_of(status)
        return reversal

    def check(self, reversals: Sequence[Reversal], *, force: bool) -> None:
        """Give up on what there is no copy of, and on what could not be brought back once it was overwritten."""
        files = [each for each in reversals if each.is_to_do and each.item.area in (Area.FILE, Area.PROGRESS)]
        leaving = {each.current: each for each in files if each.current and each.current.content and not each.wanted}
        for each in files:
            if each.wanted and each.wanted.lack and not each.current and (source := leaving.pop(each.wanted, None)):
                each.source, source.is_moved = source, True
        for each in (each for each in files if not (each.source or each.is_moved)):
            current, wanted = each.current, each.wanted
            if wanted and wanted.lack and not (_is(Shape.FOLDER, wanted) and _is(Shape.FOLDER, current)):
                each.give_up("there is no copy of it")
            elif wanted and wanted.has_copy and not self._copies.has(wanted.content):
                each.give_up("its copy is gone")
            elif _is(Shape.REPOSITORY, current):
                each.give_up("no copy of a repository is kept, so remove it yourself")
            elif current and current.lack and current.shape is Shape.FILE and not force:
                each.give_up("there would be no copy of what is there now; --force goes ahead")

    def restore(self, reversals: Sequence[Reversal]) -> None:
        """What comes back is written before what goes is removed, so that no work is ever only in the store."""
        ordered = sorted(reversals, key=lambda each: each.item.path.split("/"))
        folders = [each for each in ordered if _is(Shape.FOLDER, each.wanted)]
        files = [each for each in ordered if each.wanted and not _is(Shape.FOLDER, each.wanted) and not each.source]
        were_folders = [
            each for each in ordered if _is(Shape.FOLDER, each.current) and not _is(Shape.FOLDER, each.wanted)
        ]
        self._each(self._make_folder, folders)
        self._each(self._move_back, [each for each in ordered if each.source])
        self._each(self._write, [each for each in files if not _is(Shape.FOLDER, each.current)])
        gone = [each for each in ordered if not (each.wanted or each.is_moved or _is(Shape.FOLDER, each.current))]
        self._each(self._remove, gone)
        self._each(self._remove_folder, reversed(were_folders))
        self._each(self._write, [each for each in files if _is(Shape.FOLDER, each.current)])
        self._each(self._set_mode, reversed(folders))

    def _each(self, step: Callable[[Reversal, int, str], None], reversals: Iterable[Reversal]) -> None:
        for each in reversals:
            try:
                if each.is_to_do:
                    with _parent(each.item.path, make=each.wanted is not None) as (folder, name):
                        step(each, folder, name)
            except CheckpointFailed as error:
                each.give_up(str(error))
            except OSError as error:
                is_blocked = error.errno in (errno.ENOTDIR, errno.ELOOP)
                each.give_up("a link or a file stands where its folder was" if is_blocked else str(error.strerror))
            if each.source and not each.is_to_do:
                each.source.give_up("it could not be moved back")

    def _make_folder(self, each: Reversal, folder: int, name: str) -> None:
        assert each.wanted is not None
        if not _is(Shape.FOLDER, each.current):
            if each.current is not None:
                self._remove(each, folder, name)
            os.mkdir(name, each.wanted.mode | 0o700, dir_fd=folder)
        _chmod(folder, name, each.wanted.mode | 0o700)

    def _set_mode(self, each: Reversal, folder: int, name: str) -> None:
        assert each.wanted is not None
        _chmod(folder, name, each.wanted.mode)

    def _move_back(self, each: Reversal, folder: int, name: str) -> None:
        assert each.source is not None
        _check_unchanged(each, folder, name)
        with _parent(each.source.item.path) as (old_folder, old_name):
            os.rename(old_name, name, src_dir_fd=old_folder, dst_dir_fd=folder)

    def _write(self, each: Reversal, folder: int, name: str) -> None:
        """The draft's name is always the same, so that the next undo clears away one that a kill has left."""
        wanted = each.wanted
        assert wanted is not None
        draft = DRAFT + hashlib.sha256(os.fsencode(name)).hexdigest()[:12]
        with suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=folder)
        try:
            if wanted.shape is Shape.LINK:
                os.symlink(wanted.content, draft, dir_fd=folder)
            else:
                with open(draft, "xb", opener=partial(os.open, mode=0o600, dir_fd=folder)) as file:
                    file.writelines(self._copies.chunks(wanted.content))
                    file.flush()
                    os.fchmod(file.fileno(), wanted.mode)
                    os.fsync(file.fileno())
            _check_unchanged(each, folder, name)
            os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        except BaseException:
            with suppress(OSError):
                os.unlink(draft, dir_fd=folder)
            raise

    def _remove(self, each: Reversal, folder: int, name: str) -> None:
        _check_unchanged(each, folder, name)
        os.unlink(name, dir_fd=folder)

    def _remove_folder(self, each: Reversal, folder: int, name: str) -> None:
        """One that the call made and that holds something else by now just stays."""
        try:
            os.rmdir(name, dir_fd=folder)
            each.stamp = None
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
            each.give_up("a folder with other files in it has its place" if each.wanted else each.problem)


def _chmod(folder: int, name: str, mode: int) -> None:
    status = os.lstat(name, dir_fd=folder)
    if stat.S_ISDIR(status.st_mode) and stat.S_IMODE(status.st_mode) != mode:
        os.chmod(name, mode, dir_fd=folder)


def _check_unchanged(each: Reversal, folder: int, name: str) -> None:
    """Its ctime is left out, which changes when we replace another link to the same file."""
    try:
        now = stamp_of(os.lstat(name, dir_fd=folder))[1:]
    except FileNotFoundError:
        now = None
    if now != (each.stamp and each.stamp[1:]):
        raise CheckpointFailed("it changed while it was being restored")
