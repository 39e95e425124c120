"""What one call's checkpoint tells the command reader."""

import os
from contextlib import suppress

from turnkeel.bridges.effects.checkpoints.authorship import is_authored
from turnkeel.bridges.effects.checkpoints.database import CheckpointFailed
from turnkeel.bridges.effects.checkpoints.states import FileState, Shape, decoded
from turnkeel.bridges.effects.checkpoints.workspace import Begun, Workspaces
from turnkeel.bridges.effects.commands.places import within


class CheckpointView:
    """Where the store cannot be read, nothing is the session's and nothing has a copy."""

    def __init__(self, workspaces: Workspaces, id: str, session: str, begun: Begun) -> None:
        self.roots = begun.roots
        self._workspaces = workspaces
        self._id = id
        self._session = session
        self._lacking = begun.lacking

    def not_its_own(self, paths: list[str]) -> list[str]:
        with suppress(CheckpointFailed), self._workspaces.locked():
            return [path for path in paths if not self._is_own(path)]
        return paths

    def lacks(self, paths: list[str]) -> list[str]:
        with suppress(CheckpointFailed), self._workspaces.locked():
            return [path for path in paths if not self._has_copy(path)]
        return paths

    def sees(self, path: str) -> bool:
        return any(within(path, root) for root in self.roots)

    def _state(self, path: str) -> FileState | None:
        query = "SELECT state FROM named WHERE call = ? AND path = ?"
        if rows := self._workspaces.db(query, self._id, os.fsencode(path)):
            return decoded(rows[0][0])
        return self._workspaces.seen(path) if self.sees(path) else None

    def _is_own(self, path: str) -> bool:
        """A repository's own files go with it."""
        top, inside, _ = path.partition("/.git/")
        path = f"{top}/.git" if inside else path
        state = self._state(path)
        return state is not None and is_authored(self._workspaces.db, self._session, path, state)

    def _has_copy(self, path: str) -> bool:
        state = self._state(path)
        if path in self.roots or (state is not None and state.shape is Shape.FOLDER and not state.lack):
            return not any(within(each, path) for each, _ in self._lacking)
        if state is None or state.lack:
            return False
        return state.shape is Shape.LINK or self._workspaces.copies.has(state.content)
