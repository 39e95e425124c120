"""What the proxy must know of a provider's API.

Providers refuse a history that has lost its model's reasoning. So an amended reply keeps every other field, an approved
call is sent with the reasoning that led to it, and the history is put right on its way back.
"""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from turnkeel.actors.messages import Arguments
from turnkeel.bridges.agents.proxy.errors import ProxyError
from turnkeel.bridges.formats.providers.blocks import is_call, is_result, kind_of, tool_call
from turnkeel.bridges.formats.providers.events import ServerEvent, UnreadableBody, objects_at
from turnkeel.bridges.formats.providers.fields import Object
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Call

Recall: TypeAlias = Callable[[str], Any]
"""Gives the session's note under a key, or None."""


class ReplyCall(NamedTuple):
    """A call for the client to run, and the object that the upstream wrote it as."""

    source: Object
    call: Call


class Continuation(NamedTuple):
    """Where a request goes on from. With either, the provider keeps the history, and is sent only the new part."""

    previous: str = ""
    conversation: str = ""


def new_id(prefix: str) -> str:
    """Short enough for every provider, and recognisable as ours."""
    return f"{prefix}turnkeel{os.urandom(10).hex()}"


def is_ours(id: str) -> bool:
    return id[-28:-20] == "turnkeel"


def looks_like_call(source: Object) -> bool:
    """By its type or, for a type that is new to us, by its shape."""
    shaped = "name" in source and ("input" in source or "arguments" in source)
    return is_call(kind_of(source)) or (shaped and not is_result(kind_of(source)))


def cut_short(call: Call) -> Call:
    return Call(ref=call.ref, tool=call.tool, arguments={}, malformed="the reply was cut before they were whole")


def found(source: Object, *, cut: bool = False) -> ReplyCall:
    try:
        call = tool_call(source)
    except InputError:
        raise UnreadableBody("a tool call has no name") from None
    return ReplyCall(source, cut_short(call) if cut else call)


def arguments_text(arguments: Arguments) -> str:
    return json.dumps(arguments, ensure_ascii=False)


def openai_error(failure: ProxyError) -> Object:
    kind = "server_error" if failure.status >= 500 else "invalid_request_error"
    return {"error": {"message": f"turnkeel: {failure.message}", "type": kind, "param": None, "code": "turnkeel"}}


class Stream(ABC):
    """One streamed reply. Text goes on at once. Calls, and the frame that ends the reply, wait for ``release``."""

    ended = False
    """The protocol's last frame has come."""

    @abstractmethod
    def take(self, frame: ServerEvent) -> bool:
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
    """Methods that read a body raise ``UnreadableBody``. None changes what it is given."""

    name: str
    history_key = "messages"
    reply_key: str

    @abstractmethod
    def error(self, failure: ProxyError) -> Object: ...

    @abstractmethod
    def error_frame(self, failure: ProxyError) -> bytes: ...

    @abstractmethod
    def stream(self) -> Stream: ...

    @abstractmethod
    def calls(self, reply: Object) -> list[ReplyCall]:
        """The calls that the client is asked to run, in order."""

    @abstractmethod
    def text(self, reply: Object) -> str: ...

    @abstractmethod
    def amend(self, reply: Object, notices: Mapping[int, str]) -> Object:
        """The reply with a notice in place of the call at each of these positions of ``calls``."""

    @abstractmethod
    def reasoning(self, reply: Object, call: Object) -> Object:
        """What of ``reply`` the provider wants back along with ``call``, such as thinking and its signature."""

    @abstractmethod
    def call(self, like: Object | None, tool: str, arguments: Arguments) -> Object:
        """The call ``like`` made again with these arguments, or else a plain function call."""

    @abstractmethod
    def reply(self, request: Object, text: str, calls: Sequence[Object], reasoning: Object) -> Object:
        """A reply of our own, which used no tokens."""

    @abstractmethod
    def frames(self, request: Object, reply: Object) -> bytes:
        """One of our own replies, as a whole stream."""

    @abstractmethod
    def with_text(self, request: Object, notice: str, slot: str, recall: Recall) -> tuple[Object, Object]:
        """The request with our notice and the drive box's text last, so that prompt caches survive, and any notes."""

    def history(self, request: Object) -> list[Object]:
        return objects_at(request, self.history_key)

    def place(self, request: Object) -> Continuation:
        return Continuation()

    def needs_notes(self, request: Object) -> bool:
        """Whether ``restored`` may have anything to recall."""
        return False

    def restored(self, request: Object, recall: Recall) -> Object:
        """The request with the history that the provider expects, where the client has seen a different one.

        Raises:
            ProxyError: if it goes on from a reply of ours that the session does not know.
        """
        return request

    def notes_on(self, request: Object, reply: Object, notices: Mapping[int, str], shown: Object) -> Object:
        """What ``restored`` will need, once the client has been ``shown`` that in place of the provider's ``reply``.

        ``request`` is the restored one. If ``reply`` is our own, the provider has seen neither.
        """
        return {}
