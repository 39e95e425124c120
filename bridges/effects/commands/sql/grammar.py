"""sqlglot, with its work counted.

Its parser goes back and tries again, and copies what it has built, so a few words can double its time. It has no limit
that covers either. A trace function, which sees each of its calls on this thread alone, can count them and end it.
"""

import builtins
import importlib
import logging
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib.machinery import ExtensionFileLoader, ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from inspect import CO_GENERATOR
from pathlib import Path
from types import FrameType, ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

import sqlglot

from turnkeel.bridges.effects.commands.budget import STEP, UNITS, Budget, pieces_in

if TYPE_CHECKING:
    from sqlglot.tokenizer_core import Token

_FOLDER = Path(sqlglot.__file__).parent
_COPY = "turnkeel_sqlglot"
_PARSING_CALL, _OTHER_CALL = 24, 64
"""The others build and copy trees."""
_BATCH, _FRAMES = 960, 60
"""How much work may pass between two looks at the budget, and how much deeper it can go."""
_TOKEN, _MOST_FOR_A_TOKEN = 60, 2500
"""To find one, and to parse one. Parsing usually takes 800, and a short statement need not use up the whole budget."""
_MAX_LITERAL = 100
_SHAPES = dict.fromkeys(("NUMBER", "STRING", "NULL", "TRUE", "FALSE"), "1") | {
    "COMMA": ",",
    "L_PAREN": "(",
    "R_PAREN": ")",
}
_ITEM = r"(?:(?:1|\((?:1,)*+1\)),)"
_LONG_LIST = re.compile(rf"{_ITEM}{{20}}({_ITEM}+)")

# sqlglot warns of each statement that it leaves unparsed, which would print the users' SQL.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class _Source(SourceFileLoader):
    """Imports sqlglot's Python source under another name, past the compiled modules that ``sqlglot[c]`` adds."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        top, *parts = name.split(".")
        if top != _COPY:
            return None
        place = _FOLDER.joinpath(*parts)
        file = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
        return spec_from_file_location(name, file, loader=cls(name, str(file))) if file.exists() else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
        super().exec_module(module)


def _import(name: str, *arguments: Any) -> Any:
    if name == "importlib":
        return SimpleNamespace(import_module=lambda name: importlib.import_module(_renamed(name)))
    return __import__(_renamed(name), *arguments)


def _renamed(name: str) -> str:
    return re.sub(r"^sqlglot\b", _COPY, name)


def _traceable() -> Any:
    if not isinstance(sys.modules["sqlglot.parser"].__loader__, ExtensionFileLoader):
        return sqlglot
    sys.meta_path.insert(0, _Source)
    return importlib.import_module(_COPY)


_SQLGLOT = _traceable()
_PARSER = vars(sys.modules[f"{_SQLGLOT.__name__}.parser"])
# The parser would import these when it first needs them, and that call would pay for it.
for _module in ("annotate_types", "normalize_identifiers", "simplify"):
    importlib.import_module(f"{_SQLGLOT.__name__}.optimizer.{_module}")


class _Stop(BaseException):
    """No handler of sqlglot's takes it."""


def _has_room(frames: int) -> bool:
    """Whether the stack has. An overflow would switch the trace function off, and sqlglot might go on without it."""
    try:
        return not frames or _has_room(frames - 1)
    except RecursionError:
        return False


def _holds(work: Callable[[], bool], budget: Budget) -> bool:
    """What ``work`` gives, counted. False if sqlglot refuses the text."""
    owed, due = 0, _BATCH

    def trace(frame: FrameType, event: str, argument: Any) -> None:
        nonlocal owed, due
        if frame.f_globals is _PARSER:
            owed += _PARSING_CALL
        elif frame.f_globals.get("__name__", "").startswith(_SQLGLOT.__name__):
            owed += _OTHER_CALL
        else:
            # What a cache or the garbage collector calls differs from run to run.
            return
        if owed > due:
            may_go_on, owed = budget.allows(owed) and _has_room(_FRAMES), 0
            due = _BATCH if may_go_on else 0
            # A generator that is closing would swallow it.
            if not may_go_on and not frame.f_code.co_flags & CO_GENERATOR:
                raise _Stop

    outer = sys.gettrace()
    sys.settrace(trace)
    try:
        return work()
    except _SQLGLOT.errors.SqlglotError:
        return False
    except _Stop:
        raise RecursionError from None
    finally:
        sys.settrace(outer)
        # If it was the budget that stopped it, this says so.
        budget.spend(STEP + owed)


@cache
def _tokenizer(dialect: str) -> Any:
    """One that goes on after EXPLAIN and the like, where sqlglot's own takes the rest for a string."""
    return type("Whole", (_SQLGLOT.Dialect.get_or_raise(dialect).tokenizer_class,), {"COMMANDS": set()})


def _split(tokenizer: Any, text: str, budget: Budget) -> "list[Token] | None":
    """This takes linear time, so it is paid for by length, and what was too much is given back."""
    pieces = pieces_in(text)
    budget.spend(3 * STEP + 6 * len(text) + _TOKEN * pieces)
    try:
        found: list[Token] = tokenizer.tokenize(text)
    except _SQLGLOT.errors.SqlglotError:
        return None
    budget.spend(_TOKEN * (len(found) - pieces))
    return found


def tokenize(text: str, dialect: str, budget: Budget) -> "list[Token] | None":
    return _split(_tokenizer(dialect)(dialect), text, budget)


def _shortened(found: "list[Token]") -> "list[Token]":
    """Without what adds only work: the middle of a long list of literals or of rows, and the end of a long literal."""
    shape = "".join(_SHAPES.get(token.token_type.name, "x") for token in found)
    for run in reversed(list(_LONG_LIST.finditer(shape))):
        del found[run.start(1) : run.end(1)]
    for token in found:
        # The parser searches it in quadratic time, and may compile it as a pattern, in which sets are slow.
        token.text = token.text[:_MAX_LITERAL]
        if token.token_type.name.endswith("STRING"):
            token.text = token.text.replace("[", "_").replace("|", "_")
    return found


def parses(text: str, dialect: str, budget: Budget) -> bool:
    grammar = _SQLGLOT.Dialect.get_or_raise(dialect)
    if not (found := _split(grammar.tokenizer(), text, budget)):
        return False
    found = _shortened(found)
    with budget.at_most(UNITS // 5 + _MOST_FOR_A_TOKEN * len(found)):
        return _holds(lambda: grammar.parser().parse(found, text)[0] is not None, budget)
