"""Cursor's agent transcripts. They hold the calls, and often neither ids nor results."""

from turnkeel.bridges.formats.providers.blocks import kind_of
from turnkeel.bridges.formats.providers.fields import Object, at, fields_of
from turnkeel.bridges.formats.providers.messages import read_message
from turnkeel.bridges.formats.readers.common.format import Log

_KEYS = frozenset(("id", "role", "message", "timestamp"))


def _with_text_as_input(block: object) -> object:
    """A patch is given as free text."""
    if isinstance(block, dict) and kind_of(block) == "tool_use" and str(block.get("input")).startswith("*** Begin"):
        return {**block, "input": {"input": block["input"]}}
    return block


class CursorLog(Log):
    HOST = "cursor"

    @staticmethod
    def matches(entry: Object) -> bool:
        message = fields_of(entry.get("message"))
        return "role" in entry and entry.keys() <= _KEYS and "content" in message and "role" not in message

    def add(self, entry: Object) -> None:
        if "role" in entry:
            content = fields_of(entry.get("message")).get("content")
            content = list(map(_with_text_as_input, content)) if isinstance(content, list) else content
            self.keep(*at({"message": {"role": entry["role"], "content": content}}, "message", read_message))
