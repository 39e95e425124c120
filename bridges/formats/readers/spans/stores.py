"""The one flat form that each trace store's own records are turned into."""

from typing import Any

from turnkeel.bridges.formats.providers.fields import Object


def flat_span(
    *,
    trace: str,
    span: str,
    parent: str,
    name: str,
    times: tuple[Any, Any],
    kind: str,
    exchanged: tuple[Any, Any],
    session: str = "",
    failed: bool = False,
    attributes: Object | None = None,
) -> Object:
    """``kind`` is "llm", "tool", or another word for what holds such spans. ``exchanged`` is the input and output."""
    own = {"kind": kind, "input": exchanged[0], "output": exchanged[1], "session.id": session or None}
    return {
        "trace_id": trace,
        "span_id": span,
        "parent_id": parent,
        "name": name,
        "start_time": times[0],
        "end_time": times[1],
        "status": "error" if failed else "ok",
        "attributes": (attributes or {}) | {key: value for key, value in own.items() if value is not None},
    }
