"""Every format that is read. The first that matches a record reads it, so the general ones come last."""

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

FORMATS: list[Format[Record] | type[Log]] = [
    gemini.GeminiLog,
    claude_code.ClaudeCodeLog,
    codex.RolloutLog,
    codex.ExecLog,
    copilot.CopilotLog,
    cursor.CursorLog,
    openhands.EventLog,
    openhands.SdkLog,
    openhands.PAIRED_HISTORY,
    pi.PiLog,
    cline.FORMAT,
    opencode.FORMAT,
    swe_agent.FORMAT,
    swe_agent.MINI,
    adk.EventLog,
    adk.EVAL_CASE,
    atif.FORMAT,
    autogen.MessageLog,
    autogen.TEAM_STATE,
    inspect_ai.LOG,
    inspect_ai.SAMPLE,
    langgraph.CheckpointLog,
    letta.LettaLog,
    sharegpt.FORMAT,
    smolagents.StepLog,
    braintrust.FORMAT,
    jaeger.FORMAT,
    langfuse.FORMAT,
    langsmith.FORMAT,
    openai_agents.FORMAT,
    content.OTLP,
    exchanges.HISTORY,
    content.FLAT,
    single_messages.FORMAT,
    exchanges.FORMAT,
]


def format_of(record: Object) -> Format[Record] | type[Log] | None:
    for candidate in FORMATS:
        if candidate.matches(record):
            return candidate
    return None
