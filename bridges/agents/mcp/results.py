"""What a server's answer gives the model, as one text for the checks."""

from turnkeel.actors.text.structure import parse
from turnkeel.bridges.agents.mcp.peer import Message, table
from turnkeel.runtime.api.values import result_text

_MOST_COMPARED = 1_000


def text_of(result: Message) -> str:
    """Of a tool's result, a resource or a prompt. Where there is data and prose beside it, a list of the two."""
    listed = (each for key in ("content", "contents", "messages") for each in _listed(result.get(key)))
    blocks = (table(each, "content") or table(each) for each in listed)
    found = ((table(block, "resource") or block).get("text") for block in blocks)
    texts, data = [text for text in found if isinstance(text, str)], result.get("structuredContent")
    # The SDKs put what is no object under this key, which says nothing of who wrote it.
    if isinstance(data, dict) and data.keys() == {"result"}:
        data = data["result"]
    if not isinstance(data, (dict, list)):
        return "\n".join(texts) or result_text("" if data is None else data)
    # A server mostly repeats its data as text, whole or an item to a block.
    repeats = [data, {"result": data}, *_listed(data)] if len(texts) <= _MOST_COMPARED else []
    prose = [text for text in texts if text.strip() and text not in repeats and parse(text) not in repeats]
    return result_text([data, *prose] if prose else data)


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else []
