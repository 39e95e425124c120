"""A message that is a record of its own, as in a table or a log with one to a line."""

from attrs import frozen

from turnkeel.bridges.formats.providers.blocks import Message
from turnkeel.bridges.formats.providers.bodies import is_response
from turnkeel.bridges.formats.providers.messages import is_message, read_message
from turnkeel.bridges.formats.readers.common.format import Format
from turnkeel.bridges.formats.readers.logs.exchanges import session_of


@frozen
class LoggedMessages:
    messages: list[Message]
    session: str


FORMAT = Format(
    matches=lambda record: is_message(record) and not is_response(record),
    read=lambda record: LoggedMessages(read_message(record), session_of(record)),
)
