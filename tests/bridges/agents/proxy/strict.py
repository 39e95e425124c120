"""A provider whose model thinks before every reply, and which refuses a history that is untrue to that thinking."""

import hashlib
import json

from tests.bridges.agents.proxy.provider import Provider, Refused
from tests.bridges.agents.proxy.wires import THOUGHT


def _blocks(message):
    content = message["content"]
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


def _bound_to(messages):
    """Anthropic's signature covers all that came before the thinking, apart from cache marks."""
    plain = [
        (message["role"], {key: value for key, value in block.items() if key != "cache_control"})
        for message in messages
        for block in _blocks(message)
    ]
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def _check_messages(messages, *, adaptive):
    for position, message in enumerate(messages):
        blocks = _blocks(message)
        kinds = [block["type"] for block in blocks]
        if "tool_use" in kinds and kinds[0] != "thinking" and not adaptive:
            raise Refused(f"messages.{position} must begin with its thinking")
        for block in blocks:
            if block["type"] == "thinking" and block != {**block, "signature": _bound_to(messages[:position])}:
                raise Refused(f"messages.{position}: the conversation before this thinking has changed")
            if block["type"] == "thinking" and block["thinking"] != THOUGHT:
                raise Refused(f"messages.{position}: its thinking was modified")
            if block["type"] == "tool_use" and not block["id"].startswith(("toolu_", "call_")):
                raise Refused(f"messages.{position}: invalid id")


def _check_chat(messages):
    for position, message in enumerate(messages):
        if calls := message.get("tool_calls"):
            if message.get("reasoning_content") != THOUGHT:
                raise Refused(f"messages.{position}: reasoning_content must be passed back")
            if calls[0].get("extra_content") != {"google": {"thought_signature": "signed"}}:
                raise Refused(f"messages.{position}: its first call lacks the thought signature")


class StrictProvider(Provider):
    def __init__(self):
        super().__init__()
        self._followed_by = {}

    def signed(self, say, request, messages):
        if "max_tokens" in request:
            # Nobody but the provider can put thinking into a thread.
            _check_messages(messages, adaptive="thread" in request)
            return say._replace(signature=_bound_to(messages))
        _check_chat(messages)
        return say._replace(signature="signed")

    def respond(self, request, response, indexes="plain"):
        reply = super().respond(request, response, indexes)
        self._check_items(self.prompts[-1])
        self._followed_by[response["output"][0]["id"]] = response["output"][1]["id"]
        return reply

    def _check_items(self, items):
        ids = [item["id"] for item in items if "id" in item]
        if len(ids) != len(set(ids)):
            raise Refused("duplicate item found")
        reasoned = False
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if item.get("type") == "reasoning":
                reasoned = item.get("encrypted_content") == "signed"
                if "id" in item and following.get("id") != self._followed_by[item["id"]]:
                    raise Refused(f"item {item['id']} was provided without its required following item")
            elif item.get("type") == "function_call" and not reasoned:
                raise Refused("a function call was provided without its reasoning")
            elif item.get("role") == "user":
                reasoned = False
