"""One file's state, with a copy of its content made on the way."""

import os
import stat
from functools import partial

from turnkeel.bridges.effects.checkpoints.copies import Copies, NotCopied
from turnkeel.bridges.effects.checkpoints.states import FileState, Lack, Shape, stamp_of, uncopied

_TRIES = 3


def state_of(
    copies: Copies, most: int, folder: int | None, name: str, status: os.stat_result, earlier: str | None = None
) -> FileState | None:
    """Of ``name`` in the open ``folder``. None for a device, a pipe or a socket. A link is not followed.

    A file of more than ``most`` bytes is not copied. ``earlier`` is the content that it had before.

    Raises:
        FileNotFoundError: if it is gone.
    """
    if stat.S_ISDIR(status.st_mode):
        return FileState(Shape.FOLDER, stat.S_IMODE(status.st_mode))
    if stat.S_ISLNK(status.st_mode):
        return FileState(Shape.LINK, content=os.readlink(name, dir_fd=folder))
    if not stat.S_ISREG(status.st_mode):
        return None
    if status.st_size > most:
        return uncopied(status, Lack.TOO_LARGE)
    try:
        file = open(name, "rb", opener=partial(_open, folder))  # noqa: SIM115
    except FileNotFoundError:
        raise
    except OSError:
        return uncopied(status, Lack.UNREADABLE)
    with file:
        # Of a file that is being written all the time, the last try stands: it is as the file was at some moment.
        for _ in range(_TRIES):
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) or status.st_size > most:
                return uncopied(status, Lack.TOO_LARGE)
            try:
                content, size = copies.put(file, status.st_size, earlier)
            except NotCopied as refusal:
                return uncopied(status, refusal.lack)
            if stamp_of(os.fstat(file.fileno())) == stamp_of(status):
                break
            file.seek(0)
    return FileState(Shape.FILE, stat.S_IMODE(status.st_mode), size, content)


def _open(folder: int | None, name: str, flags: int) -> int:
    """It may have become a link or a pipe since it was listed."""
    return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
