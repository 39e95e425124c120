"""``turnkeel export``."""

import sys

import click

from turnkeel.runtime.journal.chain import export
from turnkeel.runtime.journal.opening import open_store


@click.command("export")
@click.argument("store")
def command(store: str) -> None:
    """Print every record in STORE as JSON Lines. A call with no result has the outcome "unknown"."""
    with open_store(store) as opened:
        for line in export(opened):
            sys.stdout.buffer.write(f"{line}\n".encode(errors="replace"))
    sys.stdout.buffer.flush()
