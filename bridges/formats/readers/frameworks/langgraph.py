"""A LangGraph thread's state and its history of checkpoints, each of which repeats the messages before it."""

from typing import Any

from turnkeel.bridges.formats.providers.blocks import Message
from turnkeel.bridges.formats.providers.fields import Object, at, each_at, fields_of, first, name_in
from turnkeel.bridges.formats.providers.messages import read_message
from turnkeel.bridges.formats.readers.common.format import Log
from turnkeel.runtime.turn.conversation import Conversation

_MARKS = frozenset(("next", "checkpoint", "checkpoint_id", "parent_config", "parent_checkpoint"))


def _thread(entry: Object) -> str:
    configured = fields_of(entry.get("config")).get("configurable")
    return (
        name_in(entry, "thread_id") or name_in(entry.get("checkpoint"), "thread_id") or name_in(configured, "thread_id")
    )


def _keyed(source: Any) -> tuple[str, list[Message]]:
    """LangGraph gives each message an id."""
    fields = fields_of(first(fields_of(source), "kwargs", "data")) or source
    return name_in(fields, "id"), read_message(source)


class CheckpointLog(Log):
    def __init__(self) -> None:
        super().__init__()
        self._states: list[tuple[str, list[tuple[str, list[Message]]]]] = []

    @staticmethod
    def matches(entry: Object) -> bool:
        values = entry.get("values")
        return isinstance(values, dict) and (not values or "messages" in values) and not _MARKS.isdisjoint(entry)

    def ends_before(self, entry: Object) -> bool:
        return self.matches(entry) and (not self.id or _thread(entry) != self.id)

    def add(self, entry: Object) -> None:
        self.id = self.id or _thread(entry)
        messages = at(entry, "values", lambda values: each_at(fields_of(values), "messages", _keyed))
        self._states.append((name_in(entry, "created_at"), messages))

    def conversation(self) -> Conversation:
        """A history comes newest first. What was later trimmed from the state was still said."""
        messages: dict[object, list[Message]] = {}
        for _, state in sorted(self._states, key=lambda state: (state[0], len(state[1]))):
            messages |= {name or position: parts for position, (name, parts) in enumerate(state)}
        self.keep(*(message for parts in messages.values() for message in parts))
        return super().conversation()
