"""Moved to the wire layer."""

from turnkeel.bridges.wire.blocks import (
    Message,
    attachment,
    is_call,
    is_result,
    kind_of,
    read_block,
    result_text,
    tool_call,
)

__all__ = ["Message", "attachment", "is_call", "is_result", "kind_of", "read_block", "result_text", "tool_call"]
