"""A LangChain chat model that follows a script, and parses its calls as the OpenAI integration does."""

import json

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.output_parsers.openai_tools import parse_tool_call
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import Field


class Scripted(BaseChatModel):
    """Each reply is a text, an ``AIMessage``, or a list of (tool, arguments, id). After the last it says "done"."""

    replies: list = Field(default_factory=list)
    prompts: list = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _next(self, messages):
        self.prompts.append([message.text for message in messages])
        reply = (self.replies.pop(0) if self.replies else None) or "done"
        if not isinstance(reply, list):
            return reply
        return [(tool, given if isinstance(given, str) else json.dumps(given), id) for tool, given, id in reply]

    def _generate(self, messages, stop=None, run_manager=None, **_):
        reply = self._next(messages)
        if isinstance(reply, list):
            reply = _parsed(reply)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply) if isinstance(reply, str) else reply)])

    def _stream(self, messages, stop=None, run_manager=None, **_):
        reply = self._next(messages)
        if isinstance(reply, str):
            yield ChatGenerationChunk(message=AIMessageChunk(reply))
            return
        for index, (tool, text, id) in enumerate(reply):
            for piece in ({"name": tool, "id": id, "args": text[:7]}, {"name": None, "id": None, "args": text[7:]}):
                yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=[piece | {"index": index}]))


def _parsed(calls):
    raw = [{"id": id, "type": "function", "function": {"name": tool, "arguments": text}} for tool, text, id in calls]
    valid, invalid = [], []
    for call, (tool, text, id) in zip(raw, calls, strict=True):
        try:
            valid += AIMessage("", tool_calls=[parse_tool_call(call, return_id=True)]).tool_calls
        except ValueError as error:
            invalid.append({"name": tool, "args": text, "id": id, "error": str(error)})
    return AIMessage("", tool_calls=valid, invalid_tool_calls=invalid, additional_kwargs={"tool_calls": raw})
