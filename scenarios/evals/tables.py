"""Plain tables for the corpus reports."""

from collections.abc import Iterable, Sequence

import click

from turnkeel.actors.printing import printable


def say(text: str = "") -> None:
    click.echo(printable(text))


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column is aligned left and the others right."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo(f"\n{click.style(printable(title), bold=True)}")
    for first, *rest in lines:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        click.echo("  " + "   ".join((first.ljust(widths[0]), *cells)))
