"""Braintrust's spans."""

from collections.abc import Iterator

from turnkeel.bridges.formats.providers.fields import Object, each_at, fields_of, name_in, word_in
from turnkeel.bridges.formats.readers.spans.content import span_format
from turnkeel.bridges.formats.readers.spans.stores import flat_span


def _spans(record: Object) -> Iterator[tuple[str, Object]]:
    metrics, kind = fields_of(record.get("metrics")), word_in(record["span_attributes"], "type")
    # A scorer's input is the run that it judges.
    if kind != "score":
        yield (
            "",
            flat_span(
                trace=name_in(record, "root_span_id"),
                span=name_in(record, "span_id", "id"),
                parent=next(iter(each_at(record, "span_parents", str)), ""),
                name=name_in(record["span_attributes"], "name"),
                times=(metrics.get("start", record.get("created")), metrics.get("end")),
                kind=kind or "task",
                exchanged=(record.get("input"), record.get("output")),
                failed=bool(record.get("error")),
            ),
        )


FORMAT = span_format(
    lambda record: isinstance(record.get("span_attributes"), dict) and ("input" in record or "root_span_id" in record),
    _spans,
)
