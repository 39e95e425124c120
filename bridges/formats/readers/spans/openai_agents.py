"""The spans that the OpenAI Agents SDK's own tracing exports."""

from collections.abc import Iterator

from turnkeel.bridges.formats.providers.fields import Object, fields_of, first, name_in, word_in
from turnkeel.bridges.formats.readers.spans.content import span_format
from turnkeel.bridges.formats.readers.spans.stores import flat_span


def _spans(record: Object) -> Iterator[tuple[str, Object]]:
    data = fields_of(record.get("span_data"))
    kind = word_in(data, "type") or "workflow"
    yield (
        "",
        flat_span(
            trace=name_in(record, "trace_id", "id"),
            span=name_in(record, "id"),
            parent=name_in(record, "parent_id"),
            name=name_in(data, "name"),
            times=(record.get("started_at"), record.get("ended_at")),
            kind="tool" if kind == "function" else kind,
            exchanged=(data.get("input"), first(data, "output", "response")),
            session=name_in(record, "group_id"),
            failed=bool(record.get("error")),
        ),
    )


FORMAT = span_format(lambda record: record.get("object") in ("trace", "trace.span") and "spans" not in record, _spans)
