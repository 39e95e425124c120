"""Writes the pages in docs/reference from the code: ``python docs/generate.py``.

The command line's page comes from click's commands, the config's from the settings classes, and the findings' from
their table. Of a docstring the first paragraph is shown, so notes for maintainers go in a second one.
"""

import ast
import inspect
import json
import textwrap
from collections.abc import Callable, Iterator
from datetime import datetime
from enum import Enum
from itertools import groupby, pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin

import attrs
import click

from turnkeel import cli
from turnkeel.actors.registry import checks
from turnkeel.actors.settings import Settings
from turnkeel.bridges.review.report.kinds import KINDS
from turnkeel.runtime.config.loading import DEFAULT_STORE, Config

FOLDER = Path(__file__).with_name("reference")
_SCALARS = {bool: "boolean", int: "integer", float: "number", str: "string", datetime: "date-time"}
_NO_KEYS = ("guess_tools", "others", "settings", "path", "files", "host", "has_mode")
"""The fields of ``Settings`` and ``Config`` that turnkeel fills in itself, and that a config cannot set."""


def _paragraphs(text: str | None) -> list[str]:
    plain = inspect.cleandoc(text or "").replace("``", "`").replace("\b", "")
    return [" ".join(part.split()) for part in plain.split("\n\n") if part.strip()]


def commands(command: click.Command = cli.main, parent: click.Context | None = None) -> Iterator[click.Context]:
    """A context for ``command``, and for each command under it."""
    context = click.Context(command, parent, command.name, **command.context_settings)
    yield context
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            child = command.get_command(context, name)
            assert child is not None
            yield from commands(child, context)


def _about(context: click.Context) -> list[str]:
    """A command's arguments, help and options. Those that differ only in their names have the same."""
    command = context.command
    options = []
    for parameter in command.params:
        if record := isinstance(parameter, click.Option) and parameter.get_help_record(context):
            extra = parameter.get_help_extra(context)
            notes = ["Required."] if "required" in extra else []
            notes += [f"Default: {extra['default']}."] if "default" in extra else []
            options.append(" ".join([f"- `{record[0]}`:", *_paragraphs(parameter.help), *notes]))
    arguments = " ".join(piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]")
    text = " ".join(_paragraphs(command.help)).replace(f" of {command.name},", " of that host,")
    return [arguments, text, "\n".join(options)]


def command_line() -> list[str]:
    blocks = ["# The command line"]
    for (arguments, text, options), group in groupby(commands(), _about):
        first, *others = group
        name = "|".join([first.command_path, *(str(other.command.name) for other in others)])
        usage = "" if isinstance(first.command, click.Group) or not arguments else f"`{name} {arguments}`"
        level = "#" * len(first.command_path.split())
        blocks += [f"{level} {name}" if first.parent else "", usage, text, options]
    return blocks


class Key(NamedTuple):
    name: str
    type: str
    default: str
    meaning: str


class Table(NamedTuple):
    title: str
    """As it is written in TOML. The top of the file has none."""
    about: str
    keys: list[Key]


def _docstrings(kind: type) -> dict[str, str]:
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    assert isinstance(definition, ast.ClassDef)
    found = {}
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = _paragraphs(text)[0]
    return found


def _members(kind: Any) -> list[Any]:
    is_union = get_origin(kind) in (Union, UnionType)
    return [member for member in get_args(kind) if member is not NoneType] if is_union else [kind]


def _spelling(kind: Any) -> str:
    if (members := _members(kind)) != [kind]:
        return " or ".join(map(_spelling, members))
    origin, parts = get_origin(kind), get_args(kind)
    if origin is tuple:
        return "list"
    if origin is dict:
        return f"table of {_spelling(parts[1])}"
    if origin is Literal or issubclass(kind, Enum):
        return ", ".join(f"`{value}`" for value in parts or [member.value for member in kind])
    return _SCALARS[kind]


def _default(value: Any) -> str:
    if value is attrs.NOTHING:
        return "required"
    if value in (None, ()) or isinstance(value, attrs.Factory):  # type: ignore[arg-type]
        return ""
    whole = isinstance(value, float) and value.is_integer()
    return f"default `{json.dumps(int(value) if whole else value)}`"


def _nested(field: "attrs.Attribute[Any]", path: str) -> tuple[str, type] | None:
    """The title and the class of the table that ``field`` holds, if it holds one."""
    kind = _members(field.type)[0]
    origin, parts = get_origin(kind), get_args(kind)
    if origin is dict and attrs.has(parts[1]):
        return f"[{path}.NAME]", parts[1]
    if origin is tuple and attrs.has(parts[0]):
        return f"[[{path}]]", parts[0]
    return (f"[{path}]", kind) if attrs.has(kind) and "file" not in field.metadata else None


def _tables(kind: type, title: str = "", about: str = "") -> Iterator[Table]:
    """Raises KeyError for a key that has no docstring."""
    docstrings, keys = _docstrings(kind), []
    below: list[Table] = []
    for field in attrs.fields(kind):
        if not title and field.name in _NO_KEYS:
            continue
        if nested := _nested(field, f"{title.strip('[]')}.{field.name}".lstrip(".")):
            below += _tables(nested[1], nested[0], docstrings.get(field.name, ""))
        else:
            spelling = "path" if "file" in field.metadata else _spelling(field.type)
            default = DEFAULT_STORE if (kind, field.name) == (Config, "store") else field.default
            keys.append(Key(field.name, spelling, _default(default), docstrings[field.name]))
    yield Table(title, about or "".join(_paragraphs(kind.__doc__)[:1]), keys)
    yield from below


def tables() -> list[Table]:
    """Every table that a config may have, after the keys at its top."""
    top, *of_checks = _tables(Settings)
    outer, *of_bridges = _tables(Config)
    for name, check in checks().items():
        if name not in attrs.fields_dict(Settings):
            of_checks += _tables(check.settings_class, f"[{name}]")
    return [Table("", "", top.keys + outer.keys), *sorted(of_checks + of_bridges, key=lambda t: t.title.strip("[]"))]


def config() -> list[str]:
    blocks = [
        "# The config",
        "The file is TOML, and its paths are relative to it. An unknown key or a value of the wrong type is an error "
        "that names the line. `turnkeel init` drafts a config from your transcripts.",
    ]
    for title, about, keys in tables():
        lines = [f"- `{key.name}` ({key.type}{key.default and '; '}{key.default}): {key.meaning}" for key in keys]
        blocks += [title and f"## `{title}`", about, "\n".join(lines)]
    return blocks


def findings() -> list[str]:
    needs = {None: "", "calibration": "; needs a certificate", "flow": "; needs `[flow]`", "live": "; live only"}
    lines = [f"- `{name}` ({kind.tone}{needs[kind.needs]}): {kind.meaning}" for name, kind in KINDS.items()]
    return [
        "# Findings",
        "A finding is a reason to look, and no proof. Each has a `kind`, a `turn`, a `tool` if it is about a call, and "
        "a `detail` whose wording may change. An `unconfirmed_irreversible` also has a "
        "[`consent`](../how-to/consent.md#tell-an-unclear-yes-from-none). A finding's weight, in brackets, ranks "
        "conversations in a report.",
        "\n".join(lines),
    ]


PAGES: dict[str, Callable[[], list[str]]] = {"cli.md": command_line, "config.md": config, "findings.md": findings}


def page(name: str) -> str:
    return "\n\n".join(filter(None, ["<!-- Written by docs/generate.py. -->", *PAGES[name]()])) + "\n"


if __name__ == "__main__":
    for name in PAGES:
        (FOLDER / name).write_text(page(name), "utf-8")
