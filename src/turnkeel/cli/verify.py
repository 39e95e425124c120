"""``turnkeel verify``."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import click

from turnkeel.actors.printing import printable
from turnkeel.runtime.errors import InputError, StoreDamaged
from turnkeel.runtime.journal.migration import FORMAT
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.verification import verify


@contextmanager
def damage_exits_1(*, err: bool = False) -> Iterator[None]:
    """For the commands to which a damaged store is a failed check, and not bad input."""
    try:
        yield
    except StoreDamaged as error:
        for line in str(error).split("\n"):
            click.echo(f"FAILED: {printable(line)}", err=err)
        raise SystemExit(1) from None


@click.command("verify")
@click.argument("store")
@click.option("--head", metavar="DIGEST", help="A head that you noted earlier. The chain must pass through it.")
def command(store: str, head: str | None) -> None:
    """Check that no record in STORE was edited, removed or cut off, and that its other tables agree with the records.

    Exits 1, and names the first such record, or each such row.
    """
    if head is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", head.strip()):
        raise InputError("--head", "give all 64 hex digits of a digest that `turnkeel verify` printed")
    with damage_exits_1(), open_store(store) as opened:
        intact = verify(opened, head and head.strip().lower())
    click.echo(f"ok: {intact.records:,} records" + (f", {intact.pruned:,} of them pruned" if intact.pruned else ""))
    if opened.format < FORMAT:
        click.echo(
            f"format {opened.format}: the chain covers its counts and beliefs only once it is opened for writing"
        )
    if intact.anchor is not None and intact.anchor != intact.records:
        click.echo(f"the given digest is that of record {intact.anchor}; the rest came later")
    click.echo(f"head: {intact.head}")
