"""The output items of OpenAI Responses: which are calls, and how each kind is written and answered."""

from collections.abc import Iterator

from turnkeel.actors.messages import Arguments
from turnkeel.bridges.agents.proxy.protocols.protocol import (
    ReplyCall,
    arguments_text,
    cut_short,
    found,
    looks_like_call,
    new_id,
)
from turnkeel.bridges.formats.providers.blocks import Message, is_result, kind_of, read_block
from turnkeel.bridges.formats.providers.events import UnreadableBody, objects_at, text_at
from turnkeel.bridges.formats.providers.fields import Object, name_in
from turnkeel.bridges.formats.providers.streams.responses import STREAMED_FIELD
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Role

_PREFIXES = {
    "function_call": "fc_",
    "custom_tool_call": "ctc_",
    "shell_call": "sh_",
    "local_shell_call": "lsh_",
    "apply_patch_call": "apc_",
    "computer_call": "cu_",
    "tool_search_call": "tsc_",
}
"""The API refuses an item whose id begins as another kind's does."""
_PROVIDERS_OWN = frozenset(
    [
        "mcp_call",
        "mcp_approval_request",
        "web_search_call",
        "file_search_call",
        "code_interpreter_call",
        "image_generation_call",
        "clock_call",
        "program",
    ]
)
_BLANK_SCREEN = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)


def may_be_call(item: Object) -> bool:
    """A kind of call that is not known to be the provider's own is taken to be the client's."""
    kind = kind_of(item)
    if kind in STREAMED_FIELD:
        return True
    return looks_like_call(item) and kind not in _PROVIDERS_OWN and item.get("execution") != "server"


def call_places(output: list[Object]) -> list[int]:
    """Where the calls are that the client must run. A built-in tool whose result is here ran at the provider."""
    ran = [(kind_of(item), item.get("call_id")) for item in output if is_result(kind_of(item))]
    return [
        place
        for place, item in enumerate(output)
        if may_be_call(item)
        and (kind_of(item) in STREAMED_FIELD or (f"{kind_of(item)}_output", item.get("call_id")) not in ran)
    ]


def read_call_item(item: Object, *, failed: bool = False) -> ReplyCall:
    cut = failed or item.get("status") == "incomplete"
    if kind_of(item) in STREAMED_FIELD or "name" in item:
        return found(item, cut=cut)
    message = Message(Role.ASSISTANT)
    try:
        read_block(message, item)
    except InputError:
        raise UnreadableBody("a built-in tool's call has an unknown shape") from None
    call = [*message.calls, *message.hosted][0]
    return ReplyCall(item, cut_short(call) if cut else call)


def call_item(like: Object | None, tool: str, arguments: Arguments) -> Object:
    like = like or {"type": "function_call", "name": tool}
    prefix = _PREFIXES.get(kind_of(like)) or "".join(name_in(like, "id").rpartition("_")[:2])
    item = {**like, "id": new_id(prefix), "call_id": new_id("call_"), "status": "completed"}
    if kind_of(item) == "function_call" or isinstance(item.get("arguments"), str):
        return {**item, "arguments": arguments_text(arguments)}
    # A built-in tool's arguments are its one object, such as "action", or else they stand beside its type.
    held = read_call_item(item).call.arguments
    inside = next((key for key, value in item.items() if value == held and key not in held), None)
    return {**item, inside: arguments} if inside else item | arguments


def message_item(text: str) -> Object:
    content = [{"type": "output_text", "text": text, "annotations": [], "logprobs": []}]
    return {"id": new_id("msg_"), "type": "message", "role": "assistant", "status": "completed", "content": content}


def result_item(call: Object, notice: str) -> Object:
    """The one result that a stopped call gets, in the form that the API wants for its kind."""
    kind = kind_of(call)
    result: Object = {"type": f"{kind}_output", "call_id": call.get("call_id"), "output": notice}
    if kind == "shell_call":
        result["output"] = [{"stdout": "", "stderr": notice, "outcome": {"type": "exit", "exit_code": 1}}]
    elif kind == "computer_call":
        result["output"] = {"type": "computer_screenshot", "image_url": _BLANK_SCREEN}
    elif kind == "apply_patch_call":
        result["status"] = "failed"
    elif kind == "local_shell_call":
        result["id"] = call.get("call_id")
    elif kind == "tool_search_call":
        return {"type": "tool_search_output", "call_id": call.get("call_id"), "execution": "client", "tools": []}
    return result


def text_of(item: Object) -> Iterator[str]:
    if kind_of(item) == "message":
        for part in objects_at(item, "content"):
            yield text_at(part, "text") or text_at(part, "refusal")
