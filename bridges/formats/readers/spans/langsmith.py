"""LangSmith's runs, flat or as a tree."""

from collections.abc import Iterator

from turnkeel.bridges.formats.providers.fields import Object, as_object, each_at, fields_of, name_in, word_in
from turnkeel.bridges.formats.readers.spans.content import span_format
from turnkeel.bridges.formats.readers.spans.stores import flat_span


def _spans(run: Object, path: str = "", trace: str = "", parent: str = "") -> Iterator[tuple[str, Object]]:
    extra = fields_of(run.get("extra"))
    trace = name_in(run, "trace_id") or trace or name_in(run, "parent_run_id", "id")
    yield (
        path,
        flat_span(
            trace=trace,
            span=name_in(run, "id", "run_id"),
            parent=name_in(run, "parent_run_id") or parent,
            name=name_in(run, "name"),
            times=(run.get("start_time"), run.get("end_time")),
            kind=word_in(run, "run_type"),
            exchanged=(run.get("inputs"), run.get("outputs")),
            # A run's own session_id is its project.
            session=name_in(extra.get("metadata"), "thread_id", "session_id", "conversation_id"),
            failed=bool(run.get("error")),
            attributes={"gen_ai.tool.definitions": fields_of(extra.get("invocation_params")).get("tools")},
        ),
    )
    for index, child in enumerate(each_at(run, "child_runs", as_object)):
        yield from _spans(child, f"{path}.child_runs[{index}]", trace, name_in(run, "id", "run_id"))


FORMAT = span_format(lambda record: isinstance(record.get("run_type"), str) and "inputs" in record, _spans)
