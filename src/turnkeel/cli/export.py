"""``turnkeel export``."""

import json
import sys

import click

from turnkeel.actors.printing import printable_json
from turnkeel.runtime.journal.export import export
from turnkeel.runtime.journal.opening import open_store

_BODY = ',"body":'


@click.command("export")
@click.argument("store")
def command(store: str) -> None:
    """Print every record in STORE as JSON Lines. A call with no result has the outcome "unknown".

    Characters that hide or reorder text are escaped. Such a record also has "stored", the text that its digest covers.
    """
    with open_store(store) as opened:
        for line in export(opened):
            sys.stdout.buffer.write(f"{_visible(line)}\n".encode())
    sys.stdout.buffer.flush()


def _visible(line: str) -> str:
    head, _, body = line.removesuffix("}").partition(_BODY)
    shown = printable_json(body)
    stored = "" if shown == body else f',"stored":{json.dumps(body)}'
    return f"{head}{stored}{_BODY}{shown}}}"
