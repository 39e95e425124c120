"""Every format that is read. The first that matches a record reads it, so the general ones come last."""

from functools import lru_cache
from typing import TypeAlias

from turnkeel.bridges.readers.coding import (
    claude_code,
    cline,
    codex,
    copilot,
    cursor,
    gemini,
    opencode,
    openhands,
    pi,
    swe_agent,
)
from turnkeel.bridges.readers.common.format import Format, Log
from turnkeel.bridges.readers.frameworks import adk, atif, autogen, inspect_ai, langgraph, letta, sharegpt, smolagents
from turnkeel.bridges.readers.logs import exchanges, single_messages
from turnkeel.bridges.readers.spans import braintrust, content, jaeger, langfuse, langsmith, openai_agents
from turnkeel.bridges.wire.fields import Object
from turnkeel.runtime.turn.transcript import Conversation

Record: TypeAlias = Conversation | exchanges.Exchange | single_messages.Said | content.Span | atif.Trajectory

AnyFormat: TypeAlias = Format[Record] | type[Log]

FORMATS: list[tuple[AnyFormat, str]] = [
    (gemini.GeminiLog, "sessionId type"),
    (claude_code.ClaudeCodeLog, "type"),
    (codex.RolloutLog, "payload record_type instructions"),
    (codex.ExecLog, "type"),
    (copilot.CopilotLog, "data"),
    (cursor.CursorLog, "message"),
    (openhands.EventLog, "action observation"),
    (openhands.SdkLog, "kind"),
    (openhands.PAIRED_HISTORY, "history"),
    (pi.PiLog, "type"),
    (cline.FORMAT, "messages"),
    (opencode.FORMAT, "messages"),
    (swe_agent.FORMAT, "trajectory"),
    (swe_agent.MINI, "messages trajectory"),
    (adk.EventLog, "author"),
    (adk.EVAL_CASE, "conversation"),
    (atif.FORMAT, "steps schema_version"),
    (autogen.MessageLog, "content"),
    (autogen.TEAM_STATE, "agent_states"),
    (inspect_ai.LOG, "eval"),
    (inspect_ai.SAMPLE, "epoch"),
    (langgraph.CheckpointLog, "values"),
    (letta.LettaLog, "message_type"),
    (sharegpt.FORMAT, "conversations conversation messages items"),
    (smolagents.StepLog, "observations task_images"),
    (braintrust.FORMAT, "span_attributes"),
    (jaeger.FORMAT, "spanID localEndpoint"),
    (langfuse.FORMAT, "type observations"),
    (langsmith.FORMAT, "run_type"),
    (openai_agents.FORMAT, "object"),
    (content.OTLP, ""),
    (exchanges.HISTORY, ""),
    (content.FLAT, ""),
    (single_messages.FORMAT, ""),
    (exchanges.FORMAT, ""),
]
"""Each with the keys of which its records have at least one, so that few formats are asked about any record."""


@lru_cache(maxsize=256)
def _candidates(keys: tuple[str, ...]) -> list[AnyFormat]:
    return [each for each, marks in FORMATS if not marks or any(mark in keys for mark in marks.split())]


def format_of(record: Object) -> AnyFormat | None:
    for candidate in _candidates(tuple(record)):
        if candidate.matches(record):
            return candidate
    return None
