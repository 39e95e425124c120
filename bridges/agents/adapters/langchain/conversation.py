"""A graph's state and config, in turnkeel's terms."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from langchain_core.messages import (
    BaseMessage,
    HumanMessage,
    ToolMessage,
    add_notification_metadata,
    get_notification_metadata,
)
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool

from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Tool
from turnkeel.bridges.agents.adapters.harness import Harness, RecentMap, SessionAddress
from turnkeel.bridges.formats.providers.blocks import attachment
from turnkeel.bridges.formats.providers.objects import read_messages
from turnkeel.runtime.journal.sessions import SessionKey
from turnkeel.runtime.turn.conversation import Item, Role


def messages_of(state: Any) -> Sequence[BaseMessage]:
    if isinstance(state, Mapping):
        return list(state.get("messages", ()))
    return state if isinstance(state, list) else getattr(state, "messages", ())


def notice(text: str) -> HumanMessage:
    """Our own text for the model. Several providers refuse a system message that is not the first."""
    return add_notification_metadata(HumanMessage(text), source="turnkeel")


def described(tools: Iterable[object]) -> list[Tool]:
    return [Tool(name=tool.name, description=tool.description) for tool in tools if isinstance(tool, BaseTool)]


class GraphHistory:
    def __init__(self, harness: Harness[RunnableConfig]) -> None:
        self._harness = harness
        self._from_tools: RecentMap[str, None] = RecentMap()
        """Digests of a session and a human message that a tool put in it. Observe may not mark the message itself."""

    def place(self, config: RunnableConfig, messages: Sequence[BaseMessage]) -> SessionAddress:
        given = config.get("configurable", {})
        thread, user = given.get("thread_id"), str(given.get("user_id") or "")
        if thread is None or thread == "":
            # LangGraph gives the first message an id, which lasts for the run, and for as long as the host resends it.
            first = (messages[0].id or messages[0].text) if messages else None
            own = SessionKey(f"inferred-{digest(first)[:32]}", user, True)
        else:
            own = SessionKey(str(thread), user)
        callers = str(given.get("checkpoint_ns", "")).split("|")[:-1]
        nested, agent = (
            any(node.startswith("tools:") for node in callers),
            config.get("metadata", {}).get("lc_agent_name"),
        )
        return self._harness.place(config, own, nested=nested, agent=agent)

    def items(self, place: SessionAddress, messages: Iterable[BaseMessage]) -> Iterator[Item]:
        for message in messages:
            mark = get_notification_metadata(message)
            # The model never sees an artifact, which may be any object at all.
            seen = message.model_copy(update={"artifact": None}) if isinstance(message, ToolMessage) else message
            for item in read_messages([seen]):
                if item.role is not Role.USER or not (mark or digest(place.key.id, item.text) in self._from_tools):
                    yield item
                elif not mark or mark["source"] not in ("summarization", "turnkeel"):
                    yield attachment(item.text)

    def disown(self, place: SessionAddress, message: BaseMessage) -> None:
        """A tool's text is not the user's own, in whatever role it enters the state."""
        if not isinstance(message, HumanMessage) or get_notification_metadata(message):
            return
        if self._harness.enforcing:
            message.additional_kwargs = add_notification_metadata(message, source="tool").additional_kwargs
        else:
            self._from_tools.ensure(digest(place.key.id, message.text), lambda: None)
