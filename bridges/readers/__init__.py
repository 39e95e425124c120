"""Readers that turn other programs' transcripts into ``Conversation`` and ``Item``. Formats are told by content."""

from turnkeel.bridges.readers.reading import read_conversations
from turnkeel.bridges.wire.fields import parse_json
from turnkeel.bridges.wire.objects import read_messages, read_reply, read_request
from turnkeel.bridges.wire.tools import read_hints

__all__ = ["parse_json", "read_conversations", "read_hints", "read_messages", "read_reply", "read_request"]
