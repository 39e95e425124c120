"""Which folders nothing has touched since they were last looked at, where the system can tell: on Linux.

It only shortens the pass after a call. The pass before one, on which a copy rests, looks at every file.
"""

import os
import sys
from contextlib import suppress

_LOCAL = frozenset({"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"})
"""The file systems on which every change comes through this kernel."""
_SHARE = 4
"""The watches are limited for each user, and an editor needs them too. One in so many is ours."""


class Watcher:
    def __init__(self) -> None:
        self.quiet: set[str] = set()
        self._folders: dict[int, str] = {}
        self._devices: dict[int, bool] = {}
        self._notify = None
        self._most = self._mask = self._overflow = self._ended = 0
        if sys.platform == "linux":
            from inotify_simple import INotify, flags

            with suppress(OSError), open("/proc/sys/fs/inotify/max_user_watches") as limit:
                self._most, self._notify = int(limit.read()) // _SHARE, INotify()
            changes = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE
            moves = flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF | flags.DELETE_SELF
            self._mask = changes | moves | flags.ONLYDIR | flags.DONT_FOLLOW
            self._overflow, self._ended = flags.Q_OVERFLOW, flags.IGNORED

    def watch(self, folder: str, device: int) -> None:
        """Call it before the folder is read. The folder is then quiet until something happens in it."""
        if self._notify is not None and len(self._folders) < self._most and self._is_local(device):
            with suppress(OSError):
                watch = self._notify.add_watch(folder, self._mask)
                self.quiet.discard(self._folders.get(watch, ""))
                self._folders[watch] = folder
                self.quiet.add(folder)

    def catch_up(self) -> None:
        for event in self._notify.read(timeout=0) if self._notify is not None else ():
            if event.mask & self._overflow:
                self.quiet.clear()
            self.quiet.discard(self._folders.get(event.wd, ""))
            if event.mask & self._ended:
                self._folders.pop(event.wd, None)

    def close(self) -> None:
        if self._notify is not None:
            self._notify.close()
        self._notify = None
        self.quiet.clear()

    def _is_local(self, device: int) -> bool:
        if device not in self._devices:
            number = f"{os.major(device)}:{os.minor(device)}"
            self._devices[device] = False
            with suppress(OSError), open("/proc/self/mountinfo", errors="replace") as mounts:
                kinds = {line.partition(" - ")[2].split()[0] for line in mounts if line.split()[2] == number}
                self._devices[device] = bool(kinds) and kinds <= _LOCAL
        return self._devices[device]
