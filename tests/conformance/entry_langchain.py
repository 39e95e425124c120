"""LangChain's ``create_agent``, with a checkpointer."""

import asyncio
import itertools

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from tests.bridges.agents.adapters.scripted_langchain import Scripted
from tests.conformance.protocol import SESSION, Entry, Feature, Held, Outcome
from turnkeel import Keel
from turnkeel.langchain import middleware


class Rewriting(AgentMiddleware):
    def __init__(self, entry):
        self.entry = entry

    def wrap_tool_call(self, request, handler):
        arguments = (self.entry.rewrite or dict)(request.tool_call["args"])
        return handler(request.override(tool_call=request.tool_call | {"args": arguments}))

    async def awrap_tool_call(self, request, handler):
        return await self.wrap_tool_call(request, handler)


class LangChain(Entry):
    name = "langchain"
    is_framework = True
    lacks = {Feature.FRAGMENTS: "LangChain joins the fragments"}  # noqa: RUF012

    def __init__(self, config, world):
        super().__init__(config, world)
        self._refs = (f"call_{number}" for number in itertools.count())
        self._saver, self._model = InMemorySaver(), Scripted()
        self._thread = {"configurable": {"thread_id": SESSION}}
        self.prompts = self._model.prompts

    def open(self):
        self._keel = Keel(self.config)
        ours = [middleware(self._keel, effects=self.world.effects, **self.options)] if self.config else []
        layers = [*ours, Rewriting(self)]
        self._agent = create_agent(self._model, self.world.tools, middleware=layers, checkpointer=self._saver)

    def close(self):
        self._keel.close()

    def turn(self, said, *calls, stream=""):
        self._stream = stream
        self._model.replies[:] = self.script(calls, self._refs)
        return self._go({"messages": [("user", said)]}, self._thread)

    def resume(self, answers):
        decisions = {
            self._pauses[id].id: decision_of(answer, self._pauses[id].value)
            for id, answer in answers.items()
            if answer is not None
        }
        self._saved = Command(resume=decisions) if decisions else None, self._agent.get_state(self._thread).config
        return self._go(self._saved[0], self._thread)

    def resume_again(self):
        return self._go(*self._saved)

    def _drive(self, input, config):
        for _ in self._agent.stream(input, config, stream_mode="messages" if self._stream else "values"):
            pass

    def _go(self, input, config):
        self._drive(input, config)
        state = self._agent.get_state(self._thread)
        if getattr(state.values["messages"][-1], "invalid_tool_calls", None):
            # LangChain ends the run here, and gives these calls their results with the next request.
            return self._go({"messages": []}, config)
        self._pauses = {pause.value["request"]: pause for pause in state.interrupts}
        messages = state.values["messages"]
        turn = max(index for index, message in enumerate(messages) if message.type == "human")
        told = [message.text for message in messages[turn:] if isinstance(message, ToolMessage)]
        return Outcome([Held(id, pause.value["args"]) for id, pause in self._pauses.items()], told)


class AsyncLangChain(LangChain):
    name = "langchain-async"

    def _drive(self, input, config):
        async def drive():
            async for _ in self._agent.astream(input, config, stream_mode="messages" if self._stream else "values"):
                pass

        asyncio.run(drive())


def decision_of(answer, shown):
    if isinstance(answer, bool):
        return {"type": "approve" if answer else "reject"}
    return {"type": "edit", "edited_action": {"name": shown["name"], "args": shown["args"] | answer}}


ENTRIES = [LangChain, AsyncLangChain]
