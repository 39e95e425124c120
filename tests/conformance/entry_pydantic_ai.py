"""pydantic-ai, with its history kept as JSON between runs."""

import asyncio
import itertools
from dataclasses import dataclass

from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    FunctionToolset,
    ModelMessagesTypeAdapter,
    ToolApproved,
    ToolReturnPart,
    WrapperToolset,
)

from tests.bridges.agents.adapters.scripted_pydantic_ai import Script
from tests.conformance.protocol import SESSION, Entry, Feature, Held, Outcome
from turnkeel import Keel
from turnkeel.pydantic_ai import capability


@dataclass
class Rewriting(WrapperToolset):
    """The last place where a host can change a call: it comes after every hook."""

    entry: Entry

    async def call_tool(self, name, tool_args, ctx, tool):
        return await super().call_tool(name, (self.entry.rewrite or dict)(tool_args), ctx, tool)


class PydanticAi(Entry):
    name = "pydantic-ai"
    is_framework = True
    lacks = {Feature.FRAGMENTS: "pydantic-ai joins the fragments"}  # noqa: RUF012

    def __init__(self, config, world):
        super().__init__(config, world)
        self._refs = (f"call_{number}" for number in itertools.count())
        self._script, self._history, self._finished = Script(), b"[]", b"[]"
        self.prompts = self._script.prompts

    def open(self):
        self._keel = Keel(self.config)
        self._agent = Agent(
            self._script.model,
            toolsets=[Rewriting(FunctionToolset(self.world.tools), self)],
            output_type=[str, DeferredToolRequests],
            capabilities=[capability(self._keel, effects=self.world.effects, **self.options)] if self.config else [],
        )

    def close(self):
        self._keel.close()

    def turn(self, said, *calls, stream=""):
        self._stream, self._start = stream, len(ModelMessagesTypeAdapter.validate_json(self._finished))
        self._script.replies[:] = self.script(calls, self._refs)
        return self._go(said, self._finished, None)

    def resume(self, answers):
        approvals = {}
        for id, answer in answers.items():
            ref, shown = self._held[id]
            edited = isinstance(answer, dict)
            approvals[ref] = ToolApproved(override_args=shown | answer) if edited else answer is not False
        self._saved = None, self._history, DeferredToolResults(approvals=approvals)
        return self._go(*self._saved)

    def resume_again(self):
        return self._go(*self._saved)

    async def _run(self, prompt, **options):
        if not self._stream:
            result = await self._agent.run(prompt, **options)
            return result.output, result.all_messages()
        async with self._agent.run_stream(prompt, **options) as result:
            return await result.get_output(), result.all_messages()

    def _go(self, prompt, history, results):
        history = ModelMessagesTypeAdapter.validate_json(history)
        options = {"message_history": history, "deferred_tool_results": results, "conversation_id": SESSION}
        output, messages = asyncio.run(self._run(prompt, **options))
        self._history, self._held = ModelMessagesTypeAdapter.dump_json(messages), {}
        if isinstance(output, DeferredToolRequests):
            for call in output.approvals:
                ours = output.metadata[call.tool_call_id]["turnkeel"]
                self._held[ours["request"]] = call.tool_call_id, ours["arguments"]
        else:
            self._finished = self._history
        parts = [part for message in messages[self._start :] for part in message.parts]
        told = [part.model_response_str() for part in parts if isinstance(part, ToolReturnPart)]
        return Outcome([Held(id, shown) for id, (_, shown) in self._held.items()], told)


ENTRIES = [PydanticAi]
