"""The ``--otel`` switch of ``serve`` and ``mcp``."""

from contextlib import AbstractContextManager, nullcontext

import click

from turnkeel.bridges.extras import needs
from turnkeel.bridges.keel import Keel

option = click.option("--otel", is_flag=True, help="Export spans and metrics, as the OTEL_* variables say.")


def exported(keel: Keel, wanted: bool) -> AbstractContextManager[None]:
    """Enter this before ``keel``, so that the spans of its last calls are sent too."""
    if not wanted:
        return nullcontext()
    with needs("otel", "--otel"):
        from turnkeel.bridges.review.otel_export import exporting
    return exporting(keel)
