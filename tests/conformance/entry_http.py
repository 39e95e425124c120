"""The HTTP proxy, between the real clients and a provider on loopback."""

import json
import re

from tests.bridges.agents.proxy.agents import ChainedAgent, ChatAgent, MessagesAgent, ResponsesAgent
from tests.bridges.agents.proxy.hosting import Threaded
from tests.bridges.agents.proxy.provider import Provider
from tests.bridges.agents.proxy.wires import Say
from tests.conformance.protocol import SESSION, Entry, Feature, Held, Outcome

_NOTICE = re.compile(r"\[turnkeel\] .*")
_HELD = re.compile(r"\? \(request (\w+)\)")


def _texts(message):
    """One for each block of a message, since the Messages API has the slot as a block."""
    content = message.get("content") or message.get("output") or message.get("arguments") or ""
    if isinstance(content, str):
        return [content + "".join(call["function"]["arguments"] for call in message.get("tool_calls", ()))]
    return [block.get("text") or block.get("content") or json.dumps(block.get("input")) for block in content]


class HttpEntry(Entry):
    lacks = {  # noqa: RUF012
        Feature.SIGNATURE: "a proxy sees the arguments as the model wrote them, and the client applies any defaults",
        Feature.LATER_HOOK: "the client runs its tools out of the proxy's sight",
        Feature.EFFECTS: "the client runs its tools out of the proxy's sight",
        Feature.CHECKPOINTS: "the client runs its tools out of the proxy's sight",
    }
    agent_class: type

    def __init__(self, config, world):
        super().__init__(config, world)
        self._provider = self._proxy = None
        self._stored, self._notices, self._told = {}, {}, []
        self._agent = self.agent_class("", SESSION)

    def open(self):
        self._provider = Provider()
        self._provider.stored = self._stored
        self._proxy = self.config and Threaded(self._provider.url, self.config)
        self._agent.url = (self._proxy or self._provider).url

    def close(self):
        for part in filter(None, (self._proxy, self._provider)):
            part.close()
        self._provider = self._proxy = None

    def turn(self, said, *calls, stream=""):
        self._agent.stream, self._told = bool(stream), []
        self._provider.script.append(Say("", calls, stream or "plain") if calls else Say("done"))
        return self._go_on(said)

    def resume(self, answers):
        self._saved = answers, self._agent.fork(), list(self._told)
        for request, answer in answers.items():
            if answer is not None:
                assert self._proxy.answer(request, answer).status_code in (200, 404)
            if answer is False:
                self._told.append(self._notices[request])
        return self._go_on("Go on.")

    def resume_again(self):
        answers, agent, told = self._saved
        agent.url = self._agent.url
        self._agent, self._told = agent.fork(), list(told)
        for request, answer in answers.items():
            if answer is not None:
                assert self._proxy.answer(request, answer).status_code == 404
        return self._go_on("Go on.")

    def _go_on(self, said):
        """Run what each reply calls for, until one calls for nothing."""
        tools, held = {tool.__name__: tool for tool in self.world.tools}, {}
        reply = self._agent.say(said)
        while True:
            edits = ""
            for notice in _NOTICE.findall(reply.text):
                if found := _HELD.search(notice):
                    [shown] = [each["arguments"] for each in self._proxy.waiting() if each["id"] == found[1]]
                    held[found[1]], self._notices[found[1]] = Held(found[1], shown), notice
                elif "not run" in notice:
                    self._told.append(notice)
                else:
                    edits += f"{notice} "
            if not reply.calls:
                break
            # A model that is shown an approved call and its result does not make that call again.
            if self._provider.script:
                say = self._provider.script.pop()
                rest = [call for call in say.calls if (call.tool, call.arguments) not in reply.made]
                self._provider.script.extend([say._replace(calls=rest)] if rest else [])
            results = [(call.ref, _run(tools, call)) for call in reply.calls]
            self._told += [edits + text for _, text in results]
            self._agent.add_results(results)
            reply = self._agent.ask()
        while self._provider.prompts:
            self.prompts.append([text for message in self._provider.prompts.pop(0) for text in _texts(message)])
        return Outcome(list(held.values()), list(self._told))


def _run(tools, call):
    try:
        return tools[call.tool](**call.arguments)
    except (KeyError, TypeError):
        return "error: no such tool, or bad arguments"


class HttpChat(HttpEntry):
    name, agent_class = "http-chat", ChatAgent


class HttpMessages(HttpEntry):
    name, agent_class = "http-messages", MessagesAgent


class HttpResponses(HttpEntry):
    name, agent_class = "http-responses", ResponsesAgent


class HttpChained(HttpEntry):
    name, agent_class = "http-chained", ChainedAgent
    lacks = HttpEntry.lacks | {Feature.OWN_HISTORY: "the provider keeps the prompt, with every slot that was added"}


ENTRIES = [HttpChat, HttpMessages, HttpResponses, HttpChained]
