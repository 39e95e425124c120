"""A graph written by hand, with a plain ``ToolNode``."""

from concurrent.futures import Future
from unittest import mock

from langchain_core.messages import ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.prebuilt.tool_node import ToolNode
from langgraph.types import Command

from tests.conformance.entry_langchain import LangChain, decision_of
from tests.conformance.protocol import SESSION, Feature, Held, Outcome
from turnkeel import Keel
from turnkeel.langgraph import Nodes


def graph_of(model_node, tool_node, saver):
    graph = StateGraph(MessagesState).add_node("model", model_node).add_node("tools", tool_node)
    graph.add_edge(START, "model").add_edge("tools", "model").add_conditional_edges("model", tools_condition)
    return graph.compile(checkpointer=saver)


class LangGraph(LangChain):
    name = "langgraph"
    lacks = LangChain.lacks | {
        Feature.LATER_HOOK: "a ToolNode takes one hook",
        Feature.JSON_TEXT: "the graph's own edges decide what becomes of a call that LangChain could not parse",
    }

    def open(self):
        self._keel = Keel(self.config)
        model, tools = self._call_model, ToolNode(self.world.tools)
        if self.config:
            nodes = Nodes(self._keel, effects=self.world.effects, **self.options)
            model, tools = nodes.model(model), nodes.tools(self.world.tools)
        self._agent = graph_of(model, tools, self._saver)

    def _call_model(self, state):
        return {"messages": [self._model.invoke(state["messages"])]}

    def resume(self, answers):
        """The graph shows one held call at a time."""
        self._saved = answers, self._agent.get_state(self._thread).config, self._shown
        return self._answer(answers, self._thread, self._shown)

    def resume_again(self):
        return self._answer(*self._saved)

    def _answer(self, answers, config, shown):
        for _ in answers:
            answer = answers[shown.value["request"]]
            given = None if answer is None else Command(resume={shown.id: decision_of(answer, shown.value)})
            outcome, config, shown = self._go(given, config), self._thread, self._shown
            if shown is None or shown.value["request"] not in answers:
                break
        return outcome

    def _go(self, input, config):
        # At an interrupt, a ToolNode drops the calls whose threads have not started, until the graph resumes. On a busy
        # machine, chance would then decide which are held by now.
        with mock.patch.object(Future, "cancel", return_value=False):
            self._drive(input, config)
        state = self._agent.get_state(self._thread)
        self._shown = state.interrupts[0] if state.interrupts else None
        messages = state.values["messages"]
        turn = max(index for index, message in enumerate(messages) if message.type == "human")
        told = [message.text for message in messages[turn:] if isinstance(message, ToolMessage)]
        waiting = self._keel.session(SESSION).pending() if self._shown else []
        made = [call["args"].get("recipient") for call in messages[-1].tool_calls] if waiting else []
        held = [Held(ask.id, ask.arguments) for ask in waiting if ask.arguments.get("recipient") in made]
        return Outcome(sorted(held, key=lambda each: made.index(each.arguments.get("recipient"))), told)


ENTRIES = [LangGraph]
