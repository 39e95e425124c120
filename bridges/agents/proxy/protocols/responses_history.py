"""Turning the items that the proxy made up into ones that a Responses provider takes."""

from turnkeel.bridges.agents.proxy.protocols.protocol import Recall, is_ours
from turnkeel.bridges.agents.proxy.protocols.responses_items import may_be_call, result_item, text_of
from turnkeel.bridges.formats.providers.blocks import is_result, kind_of
from turnkeel.bridges.formats.providers.fields import Object, name_in

_NO_RESULT = "No result came back for this call. It may or may not have run."
_NEED_AN_ID = ("computer_call", "local_shell_call", "item_reference", "")


def _without_id(item: Object) -> Object:
    return {key: value for key, value in item.items() if key != "id"}


def item_key(item: Object) -> str:
    return f"item:{name_in(item, 'id')}"


def plain(item: Object) -> Object:
    """The provider would look an id up, and it has no item of ours."""
    if not is_ours(name_in(item, "id")):
        return item
    if kind_of(item) == "message":
        return {"role": "assistant", "content": "".join(text_of(item))}
    return item if kind_of(item) in _NEED_AN_ID else _without_id(item)


def with_items_meant(items: list[Object], recall: Recall) -> list[Object]:
    """A notice stands for the call that it replaced, and that call's result. Reasoning must be followed by its call."""
    return [meant for item in items for meant in recall(item_key(item)) or [plain(item)]]


def with_reasoning_detached(items: list[Object]) -> list[Object]:
    """The reasoning that came again with an approved call goes by its content, or not at all if it has none.

    By its id, the provider would refuse it as a duplicate, or as parted from the item that had followed it.
    """
    kept, before_ours = [], False
    for item in reversed(items):
        if not (before_ours and (kind_of(item) == "reasoning" or name_in(item, "id").startswith("rs_"))):
            kept.append(item)
            before_ours = may_be_call(item) and is_ours(name_in(item, "call_id"))
        elif item.get("encrypted_content") or item.get("content"):
            kept.append(_without_id(item))
    return kept[::-1]


def answered(owed: list[Object], given: list[Object]) -> list[Object]:
    """``owed`` and then ``given``, with one result for each call that is owed: a retry repeats some and lacks some."""
    done = {name_in(item, "call_id") for item in (*owed, *given) if is_result(kind_of(item))}
    items = []
    for item in owed:
        if not (is_result(kind_of(item)) and item in given):
            items.append(item)
        if may_be_call(item) and name_in(item, "call_id") not in done:
            items.append(result_item(item, _NO_RESULT))
    return items + given
