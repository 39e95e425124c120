"""The request that the provider gets, where it must differ from the one that the client sent."""

from typing import Any

from turnkeel.bridges.agents.proxy.judging.notes import Notes
from turnkeel.bridges.agents.proxy.judging.turns import Turn
from turnkeel.bridges.agents.proxy.protocols.anthropic_history import ADDED
from turnkeel.bridges.agents.proxy.protocols.pending import key_of
from turnkeel.bridges.formats.providers.fields import Object
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.live.flows import Flow


class UpstreamRequest:
    """One request, and its session's notes. No note holds the caller's key."""

    def __init__(self, notes: Notes, guard: Guard, turn: Turn) -> None:
        self._notes = notes
        self._guard = guard
        self._turn = turn
        self._known: dict[str, Any] | None = None
        self.request = turn.request
        """The client's own object, unless something had to change."""

    def read_notes(self) -> Flow[None]:
        if self._known is None:
            self._known = yield from self._notes.read(self._guard)

    def recall(self, key: str) -> Any:
        """A note, after ``read_notes``."""
        known = self._known or {}
        return self._turn.caller.shown(known.get(self._sealed(key), known.get(key)))

    def keep(self, notes: Object) -> None:
        for key, value in notes.items():
            stored = self._sealed(key) if self._guard.secrets.has_seen_any else key
            self._notes.put(self._guard, stored, self._turn.caller.hidden(value))

    def restore(self) -> Flow[Object]:
        """Give the request the history that the provider expects.

        Raises:
            ProxyError: if it goes on from a reply of ours that this session does not know.
        """
        return self._restored(self._turn.request)

    def send(self, notice: str = "") -> Flow[Object]:
        """As ``restore``, with the ``notice`` for the model and the drive box's text."""
        guard, turn = self._guard, self._turn
        slot = (yield from guard.slot([tool.name for tool in turn.tools])) if guard.injecting else ""
        if turn.protocol.needs_notes(turn.request):
            yield from self.read_notes()
        request, notes = turn.protocol.with_text(turn.request, notice, slot, self.recall)
        self.keep(notes)
        return (yield from self._restored(request))

    def delivered(self) -> None:
        """The provider took the request. A response can be gone on from many times, but a conversation only once."""
        key = key_of(self._turn.place)
        if self._turn.place.conversation and self.recall(key) is not None:
            self.keep({key: None})

    def _sealed(self, key: str) -> str:
        """Such a key is a plain digest of a message, which would give away a short secret in it."""
        return ADDED + self._guard.secrets.keyed(key) if key.startswith(ADDED) else key

    def _restored(self, request: Object) -> Flow[Object]:
        self.request = request
        if self._turn.protocol.needs_notes(request):
            yield from self.read_notes()
            self.request = self._turn.protocol.restored(request, self.recall)
        return self.request
