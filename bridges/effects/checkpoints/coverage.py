"""What a checkpoint takes in, where it is kept, and how to say what it leaves out."""

import os
import re
from collections.abc import Sequence
from fnmatch import translate

from turnkeel.bridges.effects.checkpoints.states import Lack
from turnkeel.bridges.effects.commands.places import cache_names, within
from turnkeel.runtime.config.loading import Config
from turnkeel.runtime.config.state import state_folder
from turnkeel.runtime.config.undo import UndoSettings

MAX_ENTRIES = 250_000
"""Files and folders of one work tree."""
DRAFT = ".turnkeel-undo-"
"""Begins the name of a file that is being restored."""
_BESIDE_A_STORE = ("", "-wal", "-shm", "-journal", ".spool")


class Coverage:
    def __init__(self, config: Config) -> None:
        self.settings = config.undo or UndoSettings()
        self.file_bytes = self.settings.file_bytes
        self._home = os.path.realpath(os.path.expanduser("~"))
        self._caches = cache_names(config.settings.commands.caches)
        globs = [glob.strip().removeprefix("./").removeprefix("**/").strip("/") for glob in self.settings.ignore]
        self._ignored_names = _any_of([glob for glob in globs if "/" not in glob])
        self._ignored_paths = _any_of([f"*/{glob}" for glob in globs if "/" in glob])
        store = os.path.realpath(config.store)
        self._own = {config.undo_folder, os.path.realpath(state_folder()), *(store + e for e in _BESIDE_A_STORE)}

    def omits(self, path: str, name: str) -> bool:
        """Whether it is turnkeel's own, which changes with every call and is nobody's to take back."""
        return path in self._own or name.startswith(DRAFT)

    def holds_own(self, path: str) -> bool:
        return any(within(path, own) for own in self._own)

    def lack_of(self, path: str, name: str, *, is_folder: bool) -> Lack:
        """Why it is left out, whatever git says of it."""
        if self._ignored_names.match(name) or self._ignored_paths.match(path):
            return Lack.IGNORED
        is_private = is_folder and (name.startswith(".") or name == "Library") and os.path.dirname(path) == self._home
        return Lack.PRIVATE if is_private else Lack.NONE

    def is_named_as_a_cache(self, name: str) -> bool:
        return self._caches.match(name) is not None

    def reason(self, lack: Lack) -> str:
        """For the user, who is told once. Nothing for what they know to be left out."""
        return {
            Lack.TOO_LARGE: f"larger than [undo] max_file, {self.settings.max_file}",
            Lack.TOO_MANY: f"past the {MAX_ENTRIES:,} files that a workspace may have; add to [undo] ignore",
            Lack.NO_ROOM: f"the copies have reached [undo] max_store, {self.settings.max_store}",
            Lack.FULL_DISK: "the disk is full",
            Lack.SYSTEM: "a folder of the system is no workspace",
            Lack.UNREADABLE: "it cannot be read",
            Lack.PRIVATE: "the hidden folders of a home folder are no part of a workspace",
        }.get(lack, "")


def _any_of(globs: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs)) or "(?!)")
