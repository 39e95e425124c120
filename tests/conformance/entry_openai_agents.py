"""The OpenAI Agents SDK, with a paused run kept as JSON."""

import asyncio
import itertools
import json

from agents import Agent, Runner, RunState, ToolCallOutputItem, function_tool

from tests.bridges.agents.adapters.scripted_openai_agents import Script
from tests.conformance.protocol import SESSION, Entry, Feature, Held, Outcome
from turnkeel import Keel, NeedsConfirmation
from turnkeel.openai_agents import guard


class OpenAiAgents(Entry):
    name = "openai-agents"
    is_framework = True
    lacks = {  # noqa: RUF012
        Feature.FRAGMENTS: "the SDK joins the fragments",
        Feature.LATER_HOOK: "the SDK has no hook that returns other arguments",
    }

    def __init__(self, config, world):
        super().__init__(config, world)
        self._refs = (f"call_{number}" for number in itertools.count())
        self._script, self._history, self._asks = Script(), [], []
        self.prompts = self._script.prompts

    def open(self):
        self._keel = Keel(self.config)
        agent = Agent("teller", model=self._script.model, tools=[function_tool(tool) for tool in self.world.tools])
        options = {"session": SESSION, "effects": self.world.effects, "notify": self._asks.append} | self.options
        self._agent = guard(agent, self._keel, **options) if self.config else agent

    def close(self):
        self._keel.close()

    def turn(self, said, *calls, stream=""):
        self._stream = stream
        self._asks.clear()
        self._script.replies[:] = self.script(calls, self._refs)
        return asyncio.run(self._go([*self._history, {"role": "user", "content": said}]))

    def resume(self, answers):
        for id, answer in answers.items():
            if isinstance(answer, dict):
                # The SDK has no edit of its own.
                self._keel.session(SESSION).confirm(id, answer)
        self._saved = self._state, {self._held[id]: answer for id, answer in answers.items() if answer is not None}
        return self.resume_again()

    def resume_again(self):
        async def resuming(text, answers):
            state = await RunState.from_string(self._agent, text)
            items = {item.call_id: item for item in state.get_interruptions()}
            for ref, answer in answers.items():
                (state.reject if answer is False else state.approve)(items[ref])
            return await self._go(state)

        return asyncio.run(resuming(*self._saved))

    async def _go(self, input):
        if self._stream:
            result = Runner.run_streamed(self._agent, input)
            async for _ in result.stream_events():
                pass
        else:
            result = await Runner.run(self._agent, input)
        held = {item.call_id: self._ask_for(item) for item in result.interruptions}
        self._held = {ask.id: ref for ref, ask in held.items()}
        if held:
            self._state = result.to_state().to_string()
        else:
            self._history = result.to_input_list()
        told = [str(item.output) for item in result.new_items if isinstance(item, ToolCallOutputItem)]
        return Outcome([Held(ask.id, ask.arguments) for ask in held.values()], told)

    def _ask_for(self, item):
        recipient = json.loads(item.arguments).get("recipient")
        asks = [ask for ask in self._asks if isinstance(ask, NeedsConfirmation) and ask.tool == item.name]
        return asks[0] if len(asks) == 1 else next(ask for ask in asks if ask.arguments.get("recipient") == recipient)


ENTRIES = [OpenAiAgents]
