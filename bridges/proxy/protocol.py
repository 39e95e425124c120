"""What the proxy must know of a provider's API. Nothing here or in the three protocols does I/O."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from turnkeel.actors.messages import Arguments
from turnkeel.bridges.proxy.failure import Failure, Unreadable
from turnkeel.bridges.proxy.wire import Frame, Object
from turnkeel.bridges.readers.blocks import is_call, is_result, kind_of, tool_call
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.transcript import Call

CUT = "the reply was cut before they were whole"


class Found(NamedTuple):
    """A call for the client to run, and the object that the upstream wrote it as."""

    source: Object
    call: Call


def new_id(prefix: str) -> str:
    """Short enough for every provider, and recognisable as ours."""
    return f"{prefix}turnkeel{os.urandom(10).hex()}"


def is_ours(id: str) -> bool:
    return id[-28:-20] == "turnkeel"


def looks_like_call(source: Object) -> bool:
    """By its type or, for a type that is new to us, by its shape."""
    shaped = "name" in source and ("input" in source or "arguments" in source)
    return is_call(kind_of(source)) or (shaped and not is_result(kind_of(source)))


def found(source: Object, *, cut: bool = False) -> Found:
    try:
        call = tool_call(source)
    except InputError:
        raise Unreadable("a tool call has no name") from None
    return Found(source, Call(ref=call.ref, tool=call.tool, arguments={}, malformed=CUT) if cut else call)


def arguments_text(arguments: Arguments) -> str:
    return json.dumps(arguments, ensure_ascii=False)


def openai_error(failure: Failure) -> Object:
    kind = "server_error" if failure.status >= 500 else "invalid_request_error"
    return {"error": {"message": f"turnkeel: {failure.message}", "type": kind, "param": None, "code": "turnkeel"}}


class Stream(ABC):
    """One streamed reply. Text goes on at once. Calls, and the frame that ends the reply, wait for ``release``."""

    ended = False
    """The protocol's last frame has come."""

    @abstractmethod
    def take(self, frame: Frame) -> bool:
        """Note ``frame``, and say whether it may go on now."""

    @abstractmethod
    def whole(self) -> Object:
        """The reply as the body that it amounts to.

        Raises:
            Unreadable: if it was cut while calls were waiting.
        """

    @abstractmethod
    def release(self, amended: Object | None) -> bytes:
        """The rest of the stream, from which any client rebuilds just the calls of ``amended``, or of ``whole``."""


class Protocol(ABC):
    """Methods that read a body raise ``Unreadable``."""

    name: str

    @abstractmethod
    def error(self, failure: Failure) -> Object: ...

    @abstractmethod
    def error_frame(self, failure: Failure) -> bytes: ...

    @abstractmethod
    def with_slot(self, request: Object, slot: str) -> Object:
        """The request with the drive box's text last, so that prompt caches survive."""

    @abstractmethod
    def stream(self) -> Stream: ...

    @abstractmethod
    def calls(self, reply: Object) -> list[Found]:
        """The calls that the client is asked to run, in order."""

    @abstractmethod
    def text(self, reply: Object) -> str: ...

    @abstractmethod
    def amend(self, reply: Object, notices: Mapping[int, str]) -> Object:
        """The reply with a notice in place of the call at each of these positions of ``calls``."""

    @abstractmethod
    def call(self, like: Object | None, tool: str, arguments: Arguments) -> Object:
        """A call under a new id, of the same kind as ``like``, or a plain function call."""

    @abstractmethod
    def reply(self, request: Object, text: str, calls: Sequence[Object]) -> Object:
        """A reply of our own, which used no tokens."""

    @abstractmethod
    def frames(self, request: Object, reply: Object) -> bytes:
        """One of our own replies, as a whole stream."""
