"""Readers that turn other programs' transcripts into ``Conversation``s. Formats are told by content.

``files`` gives the JSON values in each file. ``records`` asks the ``registry`` which format each is in, and looks
inside wrappers that are in none. ``assembly`` joins the records that belong together, such as the spans of a trace, and
gives up each conversation once it is whole, so memory stays bounded. A problem is yielded in its place, and reading
goes on.
"""

from turnkeel.bridges.formats.providers.fields import parse_json
from turnkeel.bridges.formats.providers.objects import read_messages, read_reply, read_request
from turnkeel.bridges.formats.providers.tools import read_hints
from turnkeel.bridges.formats.readers.reading import read_conversations

__all__ = ["parse_json", "read_conversations", "read_hints", "read_messages", "read_reply", "read_request"]
