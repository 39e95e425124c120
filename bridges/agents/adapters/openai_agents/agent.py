"""The OpenAI Agents SDK: a copy of an agent whose tools, hooks and handoffs go through turnkeel."""

import copy
import weakref
from typing import Any, ClassVar, TypeVar, Unpack, cast

from agents import Agent, Handoff, ModelResponse, Tool
from agents.lifecycle import AgentHooksBase

from turnkeel.bridges.agents.adapters.harness import Harness, KeelLike, Options
from turnkeel.bridges.agents.adapters.openai_agents.turns import AgentTurns, Context

A = TypeVar("A", bound=Agent[Any])


def guard(agent: A, keel: KeelLike, **options: Unpack[Options[Context]]) -> A:
    """A guarded copy of ``agent``, and of the agents that it hands off to. When turnkeel is off, ``agent`` itself.

    ``keel`` is a ``Keel``, or the path of a config. Unless the options name them, the session and the user are the
    ``session_id`` and ``user_id`` of the run's context object. With no id, each run is a session.
    """
    if not isinstance(agent, Agent):
        raise TypeError(f"pass the Agent first, then the keel; got a {type(agent).__name__}")
    if hasattr(agent, "_turnkeel"):
        raise ValueError(f"the agent {agent.name!r} is guarded already; guard the original")
    harness = Harness(keel, **options)
    return agent if harness.keel.mode == "off" else _Adapter(AgentTurns(harness)).guarded(agent)


class _Adapter:
    def __init__(self, turns: AgentTurns) -> None:
        self.turns = turns
        self._copies: dict[int, tuple[Agent[Any], Agent[Any]]] = {}

    def guarded(self, agent: A) -> A:
        if hasattr(agent, "_turnkeel"):
            return agent
        if id(agent) not in self._copies:
            twin, base = copy.copy(agent), type(agent)
            # A subclass, so that a clone is guarded too.
            twin.__class__ = type(base.__name__, (_GuardedAgent, base), {"_turnkeel": self})
            self._copies[id(agent)] = agent, twin
            twin.model, twin.hooks, twin.handoffs = agent.model, agent.hooks, list(agent.handoffs)
            # The SDK wraps an MCP server's tools on each turn, and ours must be the outer wrapper.
            twin.tools = [t if getattr(t, "_mcp_tool_binding", None) else self.turns.guarded(t) for t in agent.tools]
            self.follow_handoffs(twin)
        return cast(A, self._copies[id(agent)][1])

    def follow_handoffs(self, agent: Agent[Any]) -> None:
        agent.handoffs[:] = [self.guarded(to) if isinstance(to, Agent) else self._handoff(to) for to in agent.handoffs]

    def _handoff(self, handoff: Handoff[Any, Any]) -> Handoff[Any, Any]:
        async def invoke(context: Context, arguments: str) -> Any:
            return self.guarded(await handoff.on_invoke_handoff(context, arguments))

        if hasattr(handoff.on_invoke_handoff, "_turnkeel"):
            return handoff
        vars(invoke)["_turnkeel"] = self
        twin = copy.copy(handoff)
        twin.on_invoke_handoff = invoke
        # The SDK finds a saved state's agents through this.
        if handoff._agent_ref is not None and isinstance(target := handoff._agent_ref(), Agent):
            twin._agent_ref = weakref.ref(self.guarded(target))
        return twin


class _GuardedAgent(Agent[Any]):
    _turnkeel: ClassVar[_Adapter]

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "hooks" and not isinstance(value, _Hooks):
            value = _Hooks(self._turnkeel.turns, value or AgentHooksBase())
        elif name == "model":
            value = self._turnkeel.turns.retrying(value)
        super().__setattr__(name, value)

    async def get_all_tools(self, run_context: Context) -> list[Tool]:
        self._turnkeel.follow_handoffs(self)
        return await self._turnkeel.turns.begin(run_context, self, await super().get_all_tools(run_context))


class _Hooks(AgentHooksBase[Any, Agent[Any]]):
    """The agent's own hooks, and then ours."""

    def __init__(self, turns: AgentTurns, own: AgentHooksBase[Any, Agent[Any]]) -> None:
        self._turns = turns
        self._own = own
        untouched = ("on_start", "on_end", "on_handoff", "on_tool_start", "on_tool_end")
        vars(self).update({name: getattr(own, name) for name in untouched})

    async def on_llm_start(
        self, context: Context, agent: Agent[Any], system_prompt: str | None, input_items: list[Any]
    ) -> None:
        await self._own.on_llm_start(context, agent, system_prompt, input_items)
        await self._turns.prompting(context, system_prompt, input_items)

    async def on_llm_end(self, context: Context, agent: Agent[Any], response: ModelResponse) -> None:
        await self._own.on_llm_end(context, agent, response)
        await self._turns.replied(context, response)
