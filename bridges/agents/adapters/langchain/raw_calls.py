"""The text of a call's arguments. LangChain completes cut JSON in a stream, and then keeps only what it made of it."""

from typing import Any, Self
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.runnables import RunnableConfig

from turnkeel.runtime.turn.conversation import read_call

_KEPT = "turnkeel_malformed"
_CUT = ("length", "max_tokens", "MAX_TOKENS")


class RawCalls(BaseCallbackHandler):
    """Listens to the model calls made under ``config`` while it is entered."""

    run_inline = True

    def __init__(self, config: RunnableConfig) -> None:
        callbacks = config.get("callbacks")
        self._manager = callbacks if isinstance(callbacks, BaseCallbackManager) else None
        self._chunks: dict[UUID, list[AIMessageChunk]] = {}

    def __enter__(self) -> Self:
        if self._manager is not None:
            self._manager.add_handler(self)
        return self

    def __exit__(self, *_: object) -> None:
        if self._manager is not None:
            self._manager.remove_handler(self)

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, run_id: UUID, **_: Any) -> None:
        message = getattr(chunk, "message", None)
        if isinstance(message, AIMessageChunk) and message.tool_call_chunks:
            self._chunks.setdefault(run_id, []).append(message)

    def mark(self, reply: AIMessage) -> None:
        """Keep each invalid text with the reply, since its tools may run in another process."""
        texts = {
            call["id"]: call["args"] or ""
            for chunks in self._chunks.values()
            for call in add_ai_message_chunks(*chunks).tool_call_chunks
        }
        refs = [call["id"] for call in reply.tool_calls if call["id"] in texts]
        if invalid := {ref or "": texts[ref] for ref in refs if read_call("", "", texts[ref]).malformed}:
            reply.response_metadata[_KEPT] = invalid


def malformed(reply: AIMessage, ref: str, *, takes_arguments: bool) -> str:
    """Why the model's text for the call ``ref`` is not one whole JSON object, as far as that is known."""
    metadata = reply.response_metadata
    text = metadata.get(_KEPT, {}).get(ref)
    for call in reply.additional_kwargs.get("tool_calls") or ():
        if isinstance(call, dict) and call.get("id") == ref and isinstance(call.get("function"), dict):
            text = call["function"].get("arguments", text)
    if text is not None:
        return read_call("", "", text).malformed if text or takes_arguments else ""
    cut = metadata.get("finish_reason", metadata.get("stop_reason")) in _CUT
    last = reply.tool_calls[-1]["id"] if reply.tool_calls and not reply.invalid_tool_calls else None
    return "the reply reached its length limit inside this call" if cut and ref == last else ""
