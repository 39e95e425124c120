"""Readers that turn other programs' transcripts into ``Conversation`` and ``Item``. Formats are told by content."""

from turnkeel.bridges.formats.providers.fields import parse_json
from turnkeel.bridges.formats.providers.objects import read_messages, read_reply, read_request
from turnkeel.bridges.formats.providers.tools import read_hints
from turnkeel.bridges.formats.readers.reading import read_conversations

__all__ = ["parse_json", "read_conversations", "read_hints", "read_messages", "read_reply", "read_request"]
