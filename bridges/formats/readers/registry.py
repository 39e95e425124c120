"""Every format that is read. The first that matches a record reads it, so the general ones come last.

To add one, write a ``Format`` or a ``Log`` and name it in ``FORMATS``. A new spelling of a message or a block belongs
in ``providers``, where the proxy and the adapters get it too.
"""

from functools import lru_cache
from pkgutil import resolve_name
from typing import TypeAlias

from turnkeel.bridges.formats.providers.fields import Object
from turnkeel.bridges.formats.readers.common.format import Format, Log
from turnkeel.bridges.formats.readers.frameworks.atif import Trajectory
from turnkeel.bridges.formats.readers.logs.exchanges import Exchange
from turnkeel.bridges.formats.readers.logs.single_messages import LoggedMessages
from turnkeel.bridges.formats.readers.spans.content import Span
from turnkeel.runtime.turn.conversation import Conversation

Record: TypeAlias = Conversation | Exchange | LoggedMessages | Span | Trajectory
AnyFormat: TypeAlias = Format[Record] | type[Log]

FORMATS = {
    "coding.gemini:GeminiLog": "sessionId type",
    "coding.claude_code:ClaudeCodeLog": "type",
    "coding.codex:RolloutLog": "payload record_type instructions",
    "coding.codex:ExecLog": "type",
    "coding.copilot:CopilotLog": "data",
    "coding.cursor:CursorLog": "message",
    "coding.openhands:OpenHandsLog": "action observation",
    "coding.openhands:SdkLog": "kind",
    "coding.openhands:PAIRED_HISTORY": "history",
    "coding.pi:PiLog": "type",
    "coding.cline:FORMAT": "messages",
    "coding.opencode:FORMAT": "messages",
    "coding.swe_agent:FORMAT": "trajectory",
    "coding.swe_agent:MINI": "messages trajectory",
    "frameworks.adk:AdkLog": "author",
    "frameworks.adk:EVAL_CASE": "conversation",
    "frameworks.atif:FORMAT": "steps schema_version",
    "frameworks.autogen:MessageLog": "content",
    "frameworks.autogen:TEAM_STATE": "agent_states",
    "frameworks.inspect_ai:LOG": "eval",
    "frameworks.inspect_ai:SAMPLE": "epoch",
    "frameworks.langgraph:CheckpointLog": "values",
    "frameworks.letta:LettaLog": "message_type",
    "frameworks.sharegpt:FORMAT": "conversations conversation messages items",
    "frameworks.smolagents:StepLog": "observations task_images",
    "spans.braintrust:FORMAT": "span_attributes",
    "spans.jaeger:FORMAT": "spanID localEndpoint",
    "spans.langfuse:FORMAT": "type observations",
    "spans.langsmith:FORMAT": "run_type",
    "spans.openai_agents:FORMAT": "object",
    "spans.content:OTLP": "",
    "logs.exchanges:HISTORY": "",
    "spans.content:FLAT": "",
    "logs.single_messages:FORMAT": "",
    "logs.exchanges:FORMAT": "",
}
"""Each with the keys of which its records have at least one. It is imported, and asked, only for such a record."""


@lru_cache(maxsize=256)
def _candidates(keys: tuple[str, ...]) -> list[AnyFormat]:
    names = (name for name, marks in FORMATS.items() if not marks or any(mark in keys for mark in marks.split()))
    return [resolve_name(f"{__package__}.{name}") for name in names]


def format_of(record: Object) -> AnyFormat | None:
    for candidate in _candidates(tuple(record)):
        if candidate.matches(record):
            return candidate
    return None
