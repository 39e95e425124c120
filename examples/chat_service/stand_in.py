"""A few rules in the place of a model, so that the service runs with no key."""

import re

from pydantic_ai import ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel


def _reply(messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
    last, parts = messages[-1].parts[-1], [part for message in messages for part in message.parts]
    heard = str(getattr(last, "content", ""))
    refunds = [part.args for part in parts if isinstance(part, ToolCallPart) and part.tool_name == "refund_order"]
    if isinstance(last, ToolReturnPart) and isinstance(order := last.content, dict):
        return ModelResponse([ToolCallPart("refund_order", {"order": order["id"], "amount": order["total"]})])
    if isinstance(last, ToolReturnPart):
        text = heard.splitlines()[-1] if last.outcome == "success" else "I am sorry, that refund was not made."
    elif refunds and re.search(r"^\W*(yes|ok|okay|sure|go ahead)\W*(please\W*)?$|is approved", heard, re.IGNORECASE):
        edit = re.search(r'changes: \{"amount": ([\d.]+)\}', heard)
        again = ToolCallPart("refund_order", refunds[-1]).args_as_dict() | ({"amount": float(edit[1])} if edit else {})
        return ModelResponse([ToolCallPart("refund_order", again)])
    elif "[turnkeel]" in heard:
        text = "I am sorry, that refund was not made."
    elif named := re.search(r"A-\d+", heard):
        return ModelResponse([ToolCallPart("get_order", {"order": named[0]})])
    else:
        text = "I am here, and will tell you if there is news." if refunds else "Which order is it about?"
    return ModelResponse([TextPart(text)])


MODEL = FunctionModel(_reply)
