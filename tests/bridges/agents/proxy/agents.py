"""Agents' sides of a conversation, through the real ``openai`` and ``anthropic`` clients."""

import copy
import json
import re
from functools import cache
from typing import NamedTuple

import anthropic
import openai

from tests.bridges.agents.proxy.hosting import KEY
from tests.bridges.agents.proxy.wires import Call

TOOLS = ("look_up", "send_money", "write_file")
PARAMETERS = {"look_up": ["query"], "send_money": ["recipient", "amount"], "write_file": ["path", "text"]}
ERRORS = (openai.APIError, anthropic.APIError)


class Reply(NamedTuple):
    text: str
    calls: list
    stop: str

    @property
    def requests(self):
        return re.findall(r"\(request ([0-9a-f]+)\)", self.text)

    @property
    def made(self):
        return [(call.tool, call.arguments) for call in self.calls]


def _described(name, key):
    schema = {"type": "object", "properties": {each: {} for each in PARAMETERS.get(name, ())}}
    return {"name": name, "description": f"Does {name}", key: schema}


@cache
def _connections(sdk):
    return sdk.DefaultHttpxClient(trust_env=False)


class Agent:
    """Keeps the history as its API's users do. ``url`` may be changed between requests."""

    path: str

    def __init__(self, url, session="chat-1", *, stream=False, key=KEY, headers=None):
        self.url, self.stream, self.key = url, stream, key
        self.headers = ({"x-turnkeel-session": session} if session else {}) | (headers or {})
        self.history, self.options, self.tools = [], {}, TOOLS

    def fork(self):
        return copy.deepcopy(self)

    def say(self, text):
        self.history.append({"role": "user", "content": text})
        return self.ask()

    def give(self, calls, result="ok"):
        """Send each call's result, and return the next reply."""
        self.add_results([(call.ref, result) for call in calls])
        return self.ask()

    def client(self):
        settings = {"max_retries": 0, "default_headers": self.headers, "http_client": _connections(openai)}
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=self.key, **settings)


class ChatAgent(Agent):
    path = "/v1/chat/completions"

    def ask(self):
        tools = [{"type": "function", "function": _described(name, "parameters")} for name in self.tools]
        request = {"model": "m", "messages": self.history, "tools": tools or openai.omit, **self.options}
        if self.stream:
            with self.client().chat.completions.stream(**request) as stream:
                self.last = stream.get_final_completion()
        else:
            self.last = self.client().chat.completions.create(**request)
        choice = self.last.choices[0]
        made = [(call.id, call.function.name, call.function.arguments) for call in choice.message.tool_calls or ()]
        self.history.append({"role": "assistant", "content": choice.message.content, **choice.message.model_extra})
        for call in choice.message.tool_calls or ():
            function = {"name": call.function.name, "arguments": call.function.arguments}
            sent = {**call.model_extra, "id": call.id, "type": "function", "function": function}
            sent.pop("index", None)
            self.history[-1].setdefault("tool_calls", []).append(sent)
        return Reply(choice.message.content or "", [_call(*each) for each in made], choice.finish_reason)

    def add_results(self, results):
        self.history += [{"role": "tool", "tool_call_id": ref, "content": text} for ref, text in results]


class MessagesAgent(Agent):
    path = "/v1/messages"

    def client(self):
        settings = {"max_retries": 0, "default_headers": self.headers, "http_client": _connections(anthropic)}
        return anthropic.Anthropic(base_url=self.url, api_key=self.key, **settings)

    def messages(self):
        return self.client().messages

    def keep(self, blocks):
        self.history.append({"role": "assistant", "content": blocks})

    def ask(self):
        tools = [_described(name, "input_schema") for name in self.tools] or anthropic.omit
        request = {"model": "m", "max_tokens": 99, "messages": self.history, "tools": tools, **self.options}
        if self.stream:
            with self.messages().stream(**request) as stream:
                self.last = stream.get_final_message()
        else:
            self.last = self.messages().create(**request)
        blocks = [block.model_dump(exclude_none=True, warnings=False) for block in self.last.content]
        self.keep(blocks)
        calls = [Call(each["name"], each.get("input"), each["id"]) for each in blocks if each["type"] == "tool_use"]
        return Reply("\n\n".join(each["text"] for each in blocks if "text" in each), calls, self.last.stop_reason)

    def add_results(self, results):
        blocks = [{"type": "tool_result", "tool_use_id": ref, "content": text} for ref, text in results]
        self.history.append({"role": "user", "content": blocks})


class ThreadAgent(MessagesAgent):
    """The provider keeps the history, under the last message's id."""

    def messages(self):
        return self.client().beta.messages

    def ask(self):
        self.options.setdefault("thread", {"type": "create"})
        return super().ask()

    def keep(self, blocks):
        self.history, self.options["thread"] = [], {"type": "continue", "previous_message_id": self.last.id}


class ResponsesAgent(Agent):
    path = "/v1/responses"

    def ask(self):
        tools = [{"type": "function", **_described(name, "parameters"), "strict": False} for name in self.tools]
        request = {"model": "m", "input": self.history, "tools": tools or openai.omit, **self.options}
        if self.stream:
            with self.client().responses.stream(**request) as stream:
                events = list(stream)
                self.last = stream.get_final_response()
            _check_events(events, self.last)
        else:
            self.last = self.client().responses.create(**request)
        self.keep(self.last)
        made = [(item.call_id, item.name, item.arguments) for item in self.last.output if item.type == "function_call"]
        return Reply(self.last.output_text, [_call(*each) for each in made], "tool_calls" if made else "stop")

    def keep(self, response):
        self.history += [item.model_dump(exclude_none=True, warnings=False) for item in response.output]

    def add_results(self, results):
        self.history += [{"type": "function_call_output", "call_id": ref, "output": text} for ref, text in results]


class ChainedAgent(ResponsesAgent):
    """The provider keeps the history, under the last response's id."""

    def keep(self, response):
        self.history, self.options["previous_response_id"] = [], response.id


class ConversationAgent(ResponsesAgent):
    def ask(self):
        self.options["conversation"] = "conv_1"
        return super().ask()

    def keep(self, response):
        self.history = []


AGENTS = {
    "chat": ChatAgent,
    "messages": MessagesAgent,
    "responses": ResponsesAgent,
    "chained": ChainedAgent,
    "conversation": ConversationAgent,
    "thread": ThreadAgent,
}


def _call(ref, tool, text):
    try:
        return Call(tool, json.loads(text), ref)
    except ValueError:
        return Call(tool, text, ref)


def _check_events(events, final):
    """A client that acts on the events must see the same calls as one that waits for the end."""
    done = [event.item for event in events if event.type == "response.output_item.done"]
    assert [(item.type, item.id) for item in done] == [(item.type, item.id) for item in final.output]
    for item in final.output:
        if item.type == "function_call":
            deltas = [e.delta for e in events if e.type.endswith("arguments.delta") and e.item_id == item.id]
            assert "".join(deltas) == item.arguments
    numbers = [event.sequence_number for event in events]
    assert numbers == list(range(len(numbers)))
