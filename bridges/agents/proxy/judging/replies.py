"""What enforce and observe both must know of the upstream's reply to a turn."""

from turnkeel.bridges.agents.proxy.judging.screening import carries_call
from turnkeel.bridges.agents.proxy.protocols.protocol import Protocol, Stream
from turnkeel.bridges.agents.proxy.transport.client import Headers, header
from turnkeel.bridges.formats.providers.events import ServerEvent, UnreadableBody, parse
from turnkeel.bridges.formats.providers.fields import Object

_FOREIGN = "it carries tool calls in the form of another API"


def is_stream(headers: Headers, request: Object) -> bool:
    """Some servers give a stream no content type, and some answer a request for a stream with one JSON body."""
    content_type = header(headers, b"content-type").lower()
    return "event-stream" in content_type or (bool(request.get("stream")) and "json" not in content_type)


def read_reply(protocol: Protocol, body: bytes) -> Object:
    """Raises: Unreadable."""
    reply = parse(body)
    if not reply.get(protocol.reply_key) and carries_call(body):
        raise UnreadableBody(_FOREIGN)
    return reply


def take(stream: Stream, frame: ServerEvent) -> bool:
    """As ``Stream.take``, which knows the calls of its own API alone."""
    passes = stream.take(frame)
    if passes and carries_call(frame.raw):
        raise UnreadableBody(_FOREIGN)
    return passes
