"""Which argument of a call says what it does, and in which language."""

import re
from enum import StrEnum
from fnmatch import translate
from functools import lru_cache
from typing import Any, NamedTuple

from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.messages import Arguments
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.words import load, word_set

METHODS = frozenset({"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"})


class ToolForm(StrEnum):
    HARMLESS = "harmless"
    SHELL = "shell"
    PYTHON = "python"
    SQL = "sql"
    HTTP = "http"
    PATCH = "patch"
    READ = "read"
    WRITE = "write"
    EDIT = "edit"
    EDITOR = "editor"
    OPEN_FILE = "open_file"
    """It edits a file that the call does not name in an argument of its own."""
    REMOVE = "remove"
    FOREIGN = "foreign"
    """A command for a shell that is not read."""
    UNKNOWN = "unknown"


class ArgumentForm(NamedTuple):
    form: ToolForm
    argument: str = ""


_KNOWN = load(__package__, "tools")
_HARMLESS = re.compile("|".join(map(translate, _KNOWN["harmless"].split())))
_LISTED = {*_KNOWN["harmless_with"]}.union(
    *(word_set(_KNOWN[form]["tools"]) for form in ToolForm if form in _KNOWN and form != "harmless")
)
SEARCHES, FETCHES = (word_set(_KNOWN["carrying"][name]) for name in ("searches", "fetches"))
_SHELL_NAMES = frozenset({"bash", "sh", "shell", "terminal", "zsh", "exec", "cmd"})
_RUNNING = frozenset({"run", "execute"})
_DATABASE_NAMES = frozenset(
    {"sql", "db", "database", "postgres", "postgresql", "mysql", "sqlite", "duckdb", "bigquery"}
)
_REQUEST_NAMES = frozenset({"http", "fetch", "request", "api", "curl", "rest", "url"})
_STATEMENT = re.compile(r"\s*(select|with|insert|update|delete|drop|truncate|alter|create|merge|explain)\s", re.I)


def declared(table: ToolSettings | None) -> list[ArgumentForm]:
    if table is None:
        return []
    named = {
        ToolForm.SHELL: table.shell,
        ToolForm.SQL: table.sql,
        ToolForm.HTTP: table.http,
        ToolForm.WRITE: table.path,
    }
    return [ArgumentForm(form, argument) for form, argument in named.items() if argument]


def is_a_hosts(tool: str, arguments: Arguments) -> bool:
    """Whether it is a coding agent's own tool, or an MCP server's as such an agent names it."""
    return tool.startswith("mcp__") or (is_listed(tool) and bool(guessed(tool, arguments)))


def is_listed(tool: str) -> bool:
    return tool in _LISTED or _HARMLESS.fullmatch(tool) is not None


def is_a_shell(tool: str) -> bool:
    """Whether it is a host's own tool for running commands."""
    return tool in _KNOWN[ToolForm.SHELL]["tools"].split()


def guessed(tool: str, arguments: Arguments) -> list[ArgumentForm]:
    """How to read a call of a coding agent's own tool, or of one whose name and arguments tell."""
    readings, harmless_with = _candidates(tool)
    for reading in readings:
        value = arguments.get(reading.argument)
        if reading.form is ToolForm.HARMLESS or (isinstance(value, (str, list)) and _fits(reading, value)):
            return [reading]
    if harmless_with is not None and all(name in harmless_with for name, value in arguments.items() if value):
        is_view = tool == "str_replace_editor" and str(arguments.get("arguments")).startswith("view ")
        edits = tool in _KNOWN["open_file_editors"].split() and not is_view
        return [ArgumentForm(ToolForm.OPEN_FILE if edits else ToolForm.HARMLESS)]
    return []


def _fits(reading: ArgumentForm, value: Any) -> bool:
    """A `query` is as often words to search for, and a `method` a way to pay."""
    if reading.form is ToolForm.HTTP:
        return isinstance(value, str) and value.strip().upper() in METHODS
    return reading != (ToolForm.SQL, "query") or (isinstance(value, str) and _STATEMENT.match(value) is not None)


@lru_cache(maxsize=1024)
def _candidates(tool: str) -> tuple[list[ArgumentForm], list[str] | None]:
    if _HARMLESS.fullmatch(tool):
        return [ArgumentForm(ToolForm.HARMLESS)], None
    found = [
        ArgumentForm(form, argument)
        for form in ToolForm
        if form is not ToolForm.HARMLESS and form in _KNOWN and tool in _KNOWN[form]["tools"].split()
        for argument in _KNOWN[form]["arguments"]
    ]
    words = set(name_words(tool))
    if re.search("(?i)power_?shell|pwsh", tool):
        return [ArgumentForm(ToolForm.FOREIGN, name) for name in ("command", "cmd", "script")], None
    if words & _SHELL_NAMES or ("command" in words and words & _RUNNING):
        found += [ArgumentForm(ToolForm.SHELL, name) for name in ("command", "cmd", "script")]
    found += [ArgumentForm(ToolForm.SQL, name) for name in ("sql", "sql_query")]
    if words & _DATABASE_NAMES or words & _RUNNING or "query" in words:
        found += [ArgumentForm(ToolForm.SQL, name) for name in ("statement", "query")]
    if words & _REQUEST_NAMES:
        found += [ArgumentForm(ToolForm.HTTP, name) for name in ("method", "http_method")]
    return found, _KNOWN["harmless_with"].get(tool)
