"""Keeping an Anthropic history true to its thinking.

A thinking block is signed together with all that came before it, and the provider refuses it after anything else. So
text that the proxy once added is added again in every later request, and thinking is never shown in a second place.
"""

from typing import Any

from turnkeel.actors.digest import digest
from turnkeel.bridges.agents.proxy.protocols.protocol import Recall, is_ours
from turnkeel.bridges.formats.providers.blocks import kind_of
from turnkeel.bridges.formats.providers.fields import Object, fields_of, name_in

ADDED = "added:"
_THINKING = ("thinking", "redacted_thinking", "connector_text")


def blocks_of(message: Object) -> list[Any]:
    content = message.get("content")
    return content if isinstance(content, list) else [{"type": "text", "text": content}] if content else []


def thinking_of(message: Object) -> list[Object]:
    return [block for block in blocks_of(message) if kind_of(block) in _THINKING]


def added_key(position: int, message: Object) -> str:
    """Clients move their cache marks from one request to the next, so a message is known by less than all of it."""
    return f"{ADDED}{digest(position, [name_in(block, 'text', 'tool_use_id', 'type') for block in blocks_of(message)])}"


def with_texts(message: Object, texts: list[str]) -> Object:
    return {**message, "content": [*blocks_of(message), *({"type": "text", "text": text} for text in texts)]}


def with_added(messages: list[Object], recall: Recall) -> list[Object]:
    """Our texts put back wherever the model thought after reading them. The others are let go, to spare tokens."""
    restored, asked = list(messages), None
    for position, message in enumerate(messages):
        if message.get("role") == "user":
            asked = position
        elif message.get("role") == "assistant" and asked is not None:
            if thinking_of(message) and (texts := recall(added_key(asked, messages[asked]))):
                restored[asked] = with_texts(messages[asked], texts)
            asked = None
    return restored


def as_one_turn(messages: list[Object]) -> list[Object]:
    """The user's among ``messages`` as one, with its results first as the API wants. Any others follow."""
    blocks = [block for message in messages if message.get("role") == "user" for block in blocks_of(message)]
    blocks.sort(key=lambda block: kind_of(block) != "tool_result")
    others = [message for message in messages if message.get("role") != "user"]
    return [{"role": "user", "content": blocks}, *others] if blocks else others


def until_reply(messages: list[Object], start: int) -> int:
    """Where the next message of the assistant's is, or the end."""
    return next((at for at in range(start, len(messages)) if messages[at].get("role") == "assistant"), len(messages))


def _is_replay(message: Object) -> bool:
    return message.get("role") == "assistant" and any(is_ours(name_in(block, "id")) for block in blocks_of(message))


def _signatures(message: Object) -> set[str]:
    return {name_in(block, "signature", "data") for block in thinking_of(message)}


def without_repeats(messages: list[Object], request: Object, *, continued: bool) -> list[Object]:
    """An approved call came with the thinking that had led to it, so the history now holds that thinking twice.

    The call goes back to the model's last message instead, which has thinking of its own in the right place. Where
    there is none, the repeat stays for a model that always thinks, since that one wants thinking before every call.
    ``continued`` says that the provider holds what came before ``messages``.
    """
    thinks = fields_of(request.get("thinking")).get("type")
    optional = thinks != "enabled" if continued else thinks in ("adaptive", "between_tools")
    kept: list[Object] = []
    seen: set[str] = set()
    position, last = 0, None
    while position < len(messages):
        message, position = messages[position], position + 1
        signatures = _signatures(message)
        if signatures and _is_replay(message) and (continued or signatures <= seen):
            rest = [block for block in blocks_of(message) if kind_of(block) not in _THINKING]
            if last is not None and thinking_of(kept[last]):
                end = until_reply(messages, position)
                joined = {**kept[last], "content": [*blocks_of(kept[last]), *rest]}
                kept[last:], position = [joined, *as_one_turn([*kept[last + 1 :], *messages[position:end]])], end
                continue
            message = {**message, "content": rest} if optional else message
        if message.get("role") == "assistant":
            last = len(kept)
        seen |= signatures
        kept.append(message)
    return kept
