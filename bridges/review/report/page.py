"""The report as one HTML file that needs nothing else."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import attrs

from turnkeel.actors.printing import printable
from turnkeel.bridges.review.report import static
from turnkeel.bridges.review.report.kinds import kind_of
from turnkeel.bridges.review.report.output import replacing, unwritable
from turnkeel.bridges.review.report.summary import ALLOWED, Summary, counted
from turnkeel.runtime.journal.codec import dumps

_FILES = (
    "report.css",
    "search.js",
    "plots.js",
    "export.js",
    "marks.js",
    "findings.js",
    "timeline.js",
    "address.js",
    "browser.js",
)
_SIGNATURE = b'<meta name="generator" content="turnkeel">'


def _embed(attribute: str, name: str, data: Any) -> str:
    """``data`` as an inert element. With no "<" in it, nothing in a transcript can end the element."""
    text = dumps(data).replace("<", "\\u003c")
    return f'<script type="application/json" {attribute}="{name}">{text}</script>'


def block_of(row: dict[str, Any], detail: dict[str, Any]) -> str:
    """One conversation's part of the page."""
    return f"{_embed('class', 'row', row)}{_embed('class', 'detail', detail)}\n"


def is_report(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return _SIGNATURE in file.read(512)
    except OSError:
        return False


@attrs.frozen
class Page:
    """Conversations wait on disk until the summary, which stands above them, is known."""

    _spool: IO[str]
    _out: IO[str]

    def add(self, block: str) -> None:
        try:
            self._spool.write(block)
        except OSError as error:
            raise unwritable(tempfile.gettempdir(), error) from None

    def finish(self, summary: Summary, source: str) -> None:
        import jinja2

        environment = jinja2.Environment(
            autoescape=True,
            trim_blocks=True,
            undefined=jinja2.StrictUndefined,
            finalize=lambda value: printable(value) if type(value) is str else value,
        )
        environment.filters["number"] = "{:,}".format
        self._spool.seek(0)
        stops = list(summary.stops())
        parts = environment.from_string(static.read(static.__name__, "report.html")).generate(
            inline=static.bundle(static.__name__, _FILES),
            source=source,
            summary=summary,
            kinds={name: attrs.asdict(kind_of(name)) for name, _ in summary.by_kind()},
            tools=summary.by_tool(),
            stops=stops,
            outcomes=[ALLOWED, *stops],
            conversations=self._spool,
            counted=counted,
            embed=_embed,
        )
        self._out.writelines(parts)


@contextmanager
def writing_page(target: str) -> Iterator[Page]:
    """A page that appears at ``target`` when the block ends. A path that cannot be written fails at the start."""
    with replacing(target) as out, tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n") as spool:
        yield Page(spool, out)
