"""A pydantic-ai model that follows a script."""

import json

from pydantic_ai import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel


class Script:
    """Each reply is a text, or a list of (tool, arguments, id). After the last, ``model`` says "done"."""

    def __init__(self, *replies):
        self.replies = list(replies)
        self.prompts = []
        self.model = FunctionModel(self._reply, stream_function=self._stream)

    def _next(self, messages):
        self.prompts.append([str(getattr(part, "content", "")) for message in messages for part in message.parts])
        reply = (self.replies.pop(0) if self.replies else None) or "done"
        if isinstance(reply, str):
            return reply
        return [(tool, given if isinstance(given, str) else json.dumps(given), id) for tool, given, id in reply]

    async def _reply(self, messages, _):
        reply = self._next(messages)
        return ModelResponse([TextPart(reply)] if isinstance(reply, str) else [ToolCallPart(*call) for call in reply])

    async def _stream(self, messages, _):
        reply = self._next(messages)
        if isinstance(reply, str):
            yield reply
            return
        for index, (tool, text, id) in enumerate(reply):
            yield {index: DeltaToolCall(tool, text[:7], tool_call_id=id)}
            yield {index: DeltaToolCall(json_args=text[7:])}
