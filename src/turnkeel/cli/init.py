"""``turnkeel init``."""

import io
import os
import sys
from collections.abc import Iterator
from datetime import date

import click

from turnkeel.actors.printing import printable
from turnkeel.bridges.review.draft import draft
from turnkeel.bridges.review.report.output import Stdout, unwritable
from turnkeel.bridges.review.report.reading import ReportInput, reading
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Conversation


@click.command("init")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--out", metavar="F", default="-", help="Write the draft to this new file, not to standard output.")
def command(files: tuple[str, ...], out: str) -> None:
    """Draft a config from the tools seen in conversations.

    FILE is a transcript, a folder of them, or - for standard input. The draft starts in observe mode, and each guess
    in it is marked GUESS. It ends with rules that would save holds, as comments for you to switch on.
    """
    if out != "-" and os.path.lexists(out):
        raise InputError(out, "this file exists, and init never overwrites; name a new file, or leave out --out")
    unread: list[InputError] = []
    with reading(files) as source:
        text = draft(_readable(source, unread), date.today())
    if not text:
        raise InputError(", ".join(files), "no conversation could be read, so there is nothing to draft from")
    if out == "-":
        # A config is UTF-8 whatever the locale.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        Stdout().write(text)
    else:
        try:
            with open(out, "x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise unwritable(out, error) from None
        click.echo(printable(f"Wrote {out}. Check the lines marked GUESS, then follow the steps at its top."), err=True)
    if unread:
        raise click.exceptions.Exit(2)


def _readable(source: ReportInput, unread: list[InputError]) -> Iterator[Conversation]:
    for conversation in source.conversations():
        if isinstance(conversation, InputError):
            unread.append(conversation)
            source.complain(conversation)
        else:
            yield conversation
