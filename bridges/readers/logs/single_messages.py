"""A message that is a record of its own, as in a table or a log with one to a line."""

from attrs import frozen

from turnkeel.bridges.readers.common.format import Format
from turnkeel.bridges.readers.logs.exchanges import session_of
from turnkeel.bridges.wire.blocks import Message
from turnkeel.bridges.wire.bodies import is_response
from turnkeel.bridges.wire.messages import is_message, read_message


@frozen
class Said:
    messages: list[Message]
    session: str


FORMAT = Format(
    matches=lambda record: is_message(record) and not is_response(record),
    read=lambda record: Said(read_message(record), session_of(record)),
)
