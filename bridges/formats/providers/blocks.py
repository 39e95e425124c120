"""Content blocks. The formats' block types do not clash, and frameworks mix them, so one table reads them all."""

from typing import Any

from attrs import Factory, define

from turnkeel.bridges.formats.providers.fields import (
    Object,
    as_object,
    as_text,
    each,
    fields_of,
    first,
    make_call,
    name_in,
    word_in,
    wrong,
)
from turnkeel.bridges.formats.providers.tools import qualified
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Call, Item, Role

ATTACHMENT = "attachment"
"""The ref and tool of material that came with a message. It is data, and never the user's own."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TEXT = _words("text input_text output_text refusal text_content structured_content")
_MEDIA = _words(
    "image image_url input_image output_image computer_screenshot audio audio_url input_audio output_audio video "
    "video_url file input_file document_url uploaded_file container_upload binary blob uri media"
)
_DOCUMENTS = _words("document search_result text_plain resource")
UNSPOKEN = _words(
    "thinking redacted_thinking reasoning reasoning_text reasoning_content summary_text compaction cache_point "
    "fallback tool_addition tool_removal mcp_tool_listing mcp_list_tools mcp_approval_request think redacted_reasoning "
    "step_start step_finish tool_approval_request tool_approval_response"
)
"""What a model produces beside its reply and its calls."""
_HOSTED = _words(
    "server_tool_use mcp_tool_use server_tool_call mcp_call web_search_call file_search_call code_interpreter_call "
    "image_generation_call clock_call code_execution_call program"
)
_CALLS = ("_call", "tool_use", "_call_chunk", "program")
_RESULTS = (
    "tool_result",
    "_call_output",
    "_call_response",
    "function_response",
    "function_result",
    "function_call_result",
    "tool_response",
    "tool_error",
    "tool_search_output",
    "program_output",
)
_OUTCOME = ("output", "outputs", "results", "error")
_ENVELOPE = _words("type id call_id status result caller execution pending_safety_checks index").union(_OUTCOME)
_FAILED = _words("error failed failure denied interrupted retried skipped cancelled rejected-by-user")

_SPELLINGS = {
    **dict.fromkeys(("toolcall", "tooluse", "tooluseblock", "toolrequest", "functioncall"), "tool_call"),
    **dict.fromkeys(("toolresult", "toolresultblock", "toolresponse", "functionresponse"), "tool_result"),
    "textblock": "text",
}
_CHAT_CALL = frozenset(("id", "type", "function"))
_REFS = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "toolUseID", "toolCallId", "callId", "id")
_ARGUMENTS = ("arguments", "args", "input", "parameters", "tool_kwargs", "tool_args")
_RESULT_KEYS = (
    *("content", "contents", "parts", "blocks", "text", "message"),
    *("output", "response", "result", "value", "tools", "error", "exception"),
)
_OUTPUTS = _words("text json content error_text error_json execution_denied")
"""The types of the envelope that the AI SDK puts round a result."""
# Bedrock, Gemini and Haystack blocks have no type, and are named by their one key.
_KEYED = {
    "toolUse": "tool_use",
    "toolResult": "tool_result",
    "functionCall": "tool_use",
    "function_call": "tool_use",
    "functionResponse": "tool_result",
    "function_response": "tool_result",
    "tool_call": "tool_use",
    "tool_call_result": "tool_result",
    "executableCode": "code_execution_call",
    "executable_code": "code_execution_call",
    "reasoningContent": "reasoning",
    "cachePoint": "cache_point",
    "image": "image",
    "inlineData": "blob",
    "inline_data": "blob",
    "fileData": "file",
    "file_data": "file",
}


@define
class Message:
    """One entry of a message list. It may hold several items, or be only a part of one."""

    role: Role
    texts: list[str] = Factory(list)
    calls: list[Call] = Factory(list)
    hosted: list[Call] = Factory(list)
    """Calls that the provider ran itself, within the response."""
    results: list[Item] = Factory(list)
    id: str = ""
    joins: bool = False
    """It belongs to the same model response as an assistant message just before it."""
    goes_on: bool = False
    """A Responses message just after it belongs to the same model response."""
    typed: bool = False
    """It has the type "message", as a Responses message does."""
    delegated: bool = False
    """It is a prompt that an agent wrote."""
    instructions: str = ""
    """A system prompt that is repeated with every request."""


def kind_of(block: Any) -> str:
    return word_in(block, "type", "kind", "block_type", "content_type").replace("-", "_")


def is_call(kind: str) -> bool:
    return kind.endswith(_CALLS)


def is_result(kind: str) -> bool:
    return kind.endswith(_RESULTS)


def has_failed(source: Object) -> bool:
    flagged = first(source, "is_error", "isError")
    if flagged is not None:
        return str(flagged).lower() in ("true", "1")
    return (
        bool(source.get("error") or source.get("exception") or source.get("tool_call_error"))
        or word_in(source, "status", "outcome") in _FAILED
    )


def _unwrapped(block: Object) -> tuple[str, Object]:
    if kind := kind_of(block):
        if kind == "non_standard" and isinstance(inner := block.get("value"), dict):
            return _unwrapped(inner)
        return _SPELLINGS.get(kind, kind), block
    if isinstance(block.get("text"), str):
        return "reasoning" if block.get("thought") else "text", block
    for key, kind in _KEYED.items():
        if isinstance(block.get(key), dict):
            return kind, block[key]
    return "", block


def are_blocks(value: Any) -> bool:
    """Whether this is a list of content blocks, as against a list that is some tool's data."""
    if not isinstance(value, list) or not value or not all(isinstance(block, dict) for block in value):
        return False
    kinds = [_unwrapped(block)[0] for block in value]
    return all(
        kind in _TEXT or kind in _MEDIA or kind in UNSPOKEN or is_call(kind) or is_result(kind) for kind in kinds
    )


# A tool's own records may well have a "type" or a "text". Any key beyond these shows that they are not blocks.
_BLOCK_KEYS = _words(
    "type kind block_type text content citations annotations cache_control logprobs id index extras _meta meta "
    "source image_url detail url data base64 mime_type mimeType media_type file_id file_data file_url filename "
    "file image title context identifier vendor_metadata force_download source_type resource"
)


def _block_text(block: Any) -> str | None:
    """The text of a block inside a tool result, or None if it is not a block."""
    if not isinstance(block, dict):
        return None
    if block.keys() == {"json"}:
        return as_text(block["json"])
    kind = _unwrapped(block)[0]
    if not block.keys() <= _BLOCK_KEYS or (not kind_of(block) and len(block) > 1):
        return None
    if kind in _TEXT:
        return as_text(first(block, "text", "content"))
    if kind in _DOCUMENTS:
        return _document_text(block)
    return "" if kind in _MEDIA and not first(block, "text", "content") else None


def result_text(content: Any) -> str:
    """What a tool returned: the text of its blocks, and anything else as JSON."""
    if isinstance(content, str):
        return content
    blocks = content if isinstance(content, list) else [content]
    texts = [_block_text(block) for block in blocks]
    if all(text is None for text in texts):
        return as_text(content)
    shown = (as_text(block) if text is None else text for block, text in zip(blocks, texts, strict=True))
    return "\n".join(filter(None, shown))


def _document_text(block: Object) -> str:
    source = first(block, "resource", "source")
    if not isinstance(source, dict):
        source = block
    body = source.get("data") if kind_of(source) == "text" else first(source, "text", "content")
    return "\n".join(filter(None, (name_in(block, "title"), name_in(block, "context"), result_text(body))))


def attachment(text: str) -> Item:
    return Item(role=Role.TOOL, text=text, ref=ATTACHMENT, tool=ATTACHMENT)


def tool_call(source: Any) -> Call:
    """A call whose name and arguments stand under any of their usual keys, or one level down."""
    outer = as_object(source)
    # Most calls are in Chat Completions' own form.
    if outer.keys() == _CHAT_CALL and type(function := outer["function"]) is dict and "arguments" in function:
        return make_call(name_in(outer, "id"), name_in(function, "name"), function["arguments"])
    inner = first(outer, "function", "custom") or fields_of(outer.get("toolCall")).get("value")
    inner = as_object(inner) if isinstance(inner, dict) else outer
    ref = name_in(outer, *_REFS)
    tool = name_in(inner, "name", "function_name", "tool_name", "toolName", "function", "tool") or name_in(
        outer, "name"
    )
    tool = qualified(tool, outer)
    for fields in (inner, outer):
        for key in _ARGUMENTS:
            if key in fields:
                free_text = key == "input" and kind_of(outer).startswith("custom")
                return make_call(ref, tool, {"input": fields[key]} if free_text else fields[key])
    # Arguments under a key that is not known must not pass for none at all.
    hidden = any(isinstance(value, dict) and value for key, value in inner.items() if key not in ("caller", "extra"))
    return make_call(ref, tool, None if hidden else {})


def _read_call(message: Message, kind: str, block: Object) -> None:
    if kind.endswith(("tool_call", "function_call", "tool_use", "_chunk")) or "name" in block:
        call = tool_call(block)
    else:
        # The provider's own tools are named by their type, and their arguments stand beside it.
        fields = {key: value for key, value in block.items() if key not in _ENVELOPE and value is not None}
        only = next(iter(fields.values())) if len(fields) == 1 else None
        arguments = only if isinstance(only, dict) else fields
        call = make_call(name_in(block, "call_id", "id"), kind.removesuffix("_call"), arguments)
    if kind in _HOSTED or first(block, "builtin", "providerExecuted") is True or block.get("execution") == "server":
        message.hosted.append(call)
        if kind.endswith("_call") and kind not in ("server_tool_call", "tool_call"):
            text = result_text(first(block, *_OUTCOME))
            message.results.append(
                Item(role=Role.TOOL, text=text, ref=call.ref, tool=call.tool, failed=has_failed(block))
            )
    else:
        message.calls.append(call)


def tool_result(block: Object) -> Item:
    """A result, from a block or from a whole message."""
    block = block | fields_of(first(block, "toolResult", "run", "origin"))
    values = (block.get(key) for key in _RESULT_KEYS)
    content = next((value for value in values if value not in (None, "", []) and not isinstance(value, bool)), None)
    failed = has_failed(block) or kind_of(content).endswith("_error")
    if isinstance(content, dict):
        if kind_of(content) in _OUTPUTS and content.keys() <= {"type", "value", "reason", "providerOptions"}:
            failed = failed or kind_of(content).startswith(("error", "execution"))
            content = first(content, "value", "reason")
        elif kind_of(content) == "function_result":
            failed, content = failed or has_failed(content), first(content, "result", "exception")
        elif "response" in block and content.keys() == {"error"}:
            failed = failed or bool(content["error"])
    if content is None:
        content = first(block, *_RESULT_KEYS)
    # A message's own id, unlike a block's, is not that of the call.
    ref = name_in(block, *(_REFS[:-1] if "role" in block else _REFS))
    tool = qualified(name_in(block, "name", "tool_name", "toolName", "function"), block)
    return Item(role=Role.TOOL, text=result_text(content), ref=ref, tool=tool, failed=failed)


def read_block(message: Message, source: Any) -> None:
    if isinstance(source, str):
        message.texts.append(source)
        return
    kind, block = _unwrapped(as_object(source))
    if kind in _TEXT:
        text = first(block, "text", "content", "refusal")
        if isinstance(text, dict):
            text = text.get("value", text)
        if isinstance(text, (dict, list)) or (len(block) > 1 and block.keys().isdisjoint(("text", "content", kind))):
            raise InputError("", 'this text block has no text; put it under "text"')
        message.texts.append(as_text(text))
    elif kind in _MEDIA:
        message.texts.append(name_in(block, "transcript"))
    elif is_result(kind):
        message.results.append(tool_result(as_object(block)))
    elif is_call(kind) or ("name" in block and first(block, "input", "arguments", "args") is not None):
        _read_call(message, kind, as_object(block))
    elif kind in _DOCUMENTS:
        if text := _document_text(block):
            message.results.append(attachment(text))
    elif kind not in UNSPOKEN and "reasoning" not in kind:
        # Providers add block types all the time. One that is not known is kept as data.
        message.results.append(attachment(as_text(source)))


def read_content(message: Message, content: Any) -> None:
    if isinstance(content, list):
        each(content, lambda block: read_block(message, block))
    elif isinstance(content, dict) and not _unwrapped(content)[0]:
        parts = content.get("parts")
        read_content(message, parts if isinstance(parts, list) else as_text(content))
    elif isinstance(content, (str, dict)):
        read_block(message, content)
    elif isinstance(content, bool):
        raise wrong(content, "text or a list of content blocks")
    elif content is not None:
        message.texts.append(as_text(content))
