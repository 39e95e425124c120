"""A rule's ``when``: an expression in CEL over the facts of one call."""

import difflib
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from turnkeel.actors.clarify.rules.numbers import carried, overloads
from turnkeel.actors.clarify.rules.rewriting import PREFIX, rewritten
from turnkeel.actors.commands import EffectKind
from turnkeel.actors.transcript import SourceKind, ValueSource

if TYPE_CHECKING:
    from cel_expr_python import cel

MAX_LENGTH = 20_000
_VARIABLES = {
    "tool": "string",
    "args": "map<string,dyn>",
    "user": "string",
    "session": "string",
    "context": "map<string,dyn>",
    "effects": "list<string>",
    "agent": "string",
    "flagged": "bool",
    "tainted": "bool",
    "records": "map<string,list<dyn>>",
    "source": "map<string,string>",
    "source_tool": "map<string,string>",
}
_TEXT = re.compile(r"""[rR](?:"[^"]*"|'[^']*')|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|//.*""")
_SOURCE_OF = re.compile(r"(?<![\w.])source(?:_tool)?\b(?:\.(\w+)\b(?!\())?")
_RECORDS_OF = re.compile(r"""(?<![\w.])records\b\s*(?:\.\s*(\w+)\b(?!\s*\()|\[\s*["']([^"']*)["']\s*\])?""")
_SOURCE_LITERALS = re.compile(r"""(?<![\w.])source\.\w+\s*(?:[=!]=\s*(["']\w*["'])|in\s*\[([\w\s"',]*)\])""")
_EFFECT_LITERAL = re.compile(r"""["'](\w*)["']\s+in\s+effects\b""")
_COMPLAINT = re.compile(r"ERROR: <input>:(-?\d+):(-?\d+): (.*)")
_NUMBER = "(?:u?int|double|dyn)"
_MIXED_NUMBERS = re.compile(
    rf"'_[-+*/%<>=!?:_]+' applied to '\((?:bool, |dyn, )?((?:list\()*){_NUMBER}\)*, \1{_NUMBER}\)+'"
    rf"|'@in' applied to '\({_NUMBER}, (?:list|map)\({_NUMBER}"
)
_UNCARRIED = re.compile("[\0\ud800-\udfff]")


class ExpressionError(Exception):
    """An expression has no value for a call."""


@cache
def _environment() -> "cel.Env":
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_strings

    variables = {name: cel.Type(kind) for name, kind in _VARIABLES.items()}
    replacing: dict[str, list[cel.Overload]] = {}
    for name, kinds, work in overloads():
        types = [getattr(cel.Type, kind.upper()) for kind in kinds]
        replacing.setdefault(PREFIX + name, []).append(cel.Overload(f"{name}{kinds}", cel.Type.DYN, types, impl=work))
    functions = [cel.FunctionDecl(name, each) for name, each in replacing.items()]
    return cel.NewEnv(variables=variables, extensions=[ext_strings.ExtStrings()], functions=functions)


def _compiled(expression: str) -> "cel.Expression":
    environment = _environment()
    return environment.deserialize(rewritten(environment.compile(expression, disable_check=True).serialize()))


@lru_cache(maxsize=2048)
def records_in(expression: str | None) -> tuple[str, ...]:
    """The tools whose records it reads. An empty name stands for any."""
    if "records" not in _TEXT.sub("", expression or ""):
        return ()
    return tuple(dotted or indexed for dotted, indexed in _RECORDS_OF.findall(expression or ""))


def fault_in(expression: str, *, condition: bool = True) -> str:
    """Why ``expression`` cannot be a ``when``, or else a ``per``, with the fix. Empty if it can."""
    if len(expression) > MAX_LENGTH or _UNCARRIED.search(expression):
        return f"write plain text of at most {MAX_LENGTH:,} characters"
    try:
        _program(expression)
        kind = _environment().compile(expression).return_type().name()
    except RuntimeError as error:
        complaints = _COMPLAINT.findall(str(error)) or [("1", "1", str(error))]
        # The checker will not mix 1 with 1.5, though a rule does.
        for line, column, complaint in complaints:
            if not _MIXED_NUMBERS.search(complaint):
                place = f"character {column}" if line == "1" else f"line {line}, character {column}"
                return f"it does not compile, at {place}: {_advise(complaint, expression)}"
        kind = "DYN"
    if condition and kind not in ("BOOL", "DYN"):
        return f"it gives a value of type {kind.lower()}; write a condition, which is true or false"
    return next(_impossible_values(expression), "")


def _advise(complaint: str, expression: str) -> str:
    if unknown := re.match(r"undeclared reference to '(\w+)", complaint):
        near = difflib.get_close_matches(unknown[1].lower(), [*_VARIABLES, "true", "false"], n=1)
        fix = f"did you mean {near[0]}?" if near else f"an argument is args.{unknown[1]}"
        return f"{unknown[1]} is not known; {fix} A rule sees {', '.join(_VARIABLES)}"
    if re.search(r"\b(?:and|or|not)\b|(?<![=!<>])=(?!=)", _TEXT.sub("", expression), re.IGNORECASE):
        return f"{complaint}; CEL writes == && || ! for equals, and, or, not"
    return complaint


def _impossible_values(expression: str) -> Iterator[str]:
    """A misspelt source or effect compiles, and would make a deny rule that never applies."""
    sources = [word for found in _SOURCE_LITERALS.findall(expression) for word in re.findall(r"\w+", "".join(found))]
    for what, written, known in (
        ("source", sources, [kind.value for kind in SourceKind]),
        ("effect", _EFFECT_LITERAL.findall(expression), [kind.value for kind in EffectKind]),
    ):
        for word in written:
            if word not in known:
                yield f"there is no {what} {word!r}; write one of {', '.join(known)}"


class _Program(NamedTuple):
    compiled: "cel.Expression"
    sources: list[str]
    """The arguments whose source it reads. An empty name stands for any."""


@lru_cache(maxsize=2048)
def _program(expression: str) -> _Program:
    return _Program(_compiled(expression), _SOURCE_OF.findall(_TEXT.sub('""', expression)))


def _carried(value: Any) -> Any:
    """A JSON value that reaches the evaluator whole. It would cut a string at a NUL, and refuse a huge integer."""
    if isinstance(value, str):
        return value if value.isprintable() else _UNCARRIED.sub("\ufffd", value)
    if isinstance(value, dict):
        return {_carried(key): _carried(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_carried(item) for item in value]
    if isinstance(value, Decimal):
        value = float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return carried(value) if isinstance(value, (int, float)) else value


class JoinedRules:
    """Many expressions joined into one. Mostly all are false, and one evaluation then shows it."""

    def __init__(self, expressions: tuple[str, ...]) -> None:
        words = {word for each in expressions for word in re.findall(r"\w+", _TEXT.sub(" ", each))}
        self._read = [name for name in _VARIABLES if name in words and not name.startswith("source")]
        self._compiled: cel.Expression | None = None
        with suppress(RuntimeError):  # Together they may be too long, or nest too deep.
            self._compiled = _compiled("||".join(f"({expression}\n)" for expression in expressions))

    def rules_out(self, values: dict[str, Any]) -> bool:
        """Whether every expression is plainly false of ``values``."""
        if self._compiled is None:
            return False
        try:
            return self._compiled.eval(data={name: _carried(values[name]) for name in self._read}).value() is False
        except RuntimeError:
            return False


screen_for = lru_cache(maxsize=1024)(JoinedRules)


class _Scope:
    """Values by name, handed to the evaluator once for all expressions."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values
        self._activation: cel.Activation | None = None

    def evaluate(self, program: _Program) -> Any:
        """Its value, or the evaluator's complaint as an ``ExpressionError``."""
        if self._activation is None:
            self._activation = _environment().Activation(_carried(self._values))
        try:
            value = program.compiled.eval(self._activation)
        except RuntimeError as error:
            return _failure(str(error))
        if type(result := value.value()) is bool:
            return result
        return _failure(str(result)) if value.type().name() == "ERROR" else value.plain_value()


class Facts:
    """What expressions see of one call. An argument is traced only once a verdict turns on its source."""

    def __init__(self, values: dict[str, Any], trace: Callable[[str], ValueSource]) -> None:
        self._values = values
        self._trace = trace
        self._traces: dict[str, ValueSource] = {}
        self._bare = _Scope(values)
        self._sourced: _Scope | None = None

    def hold(self, expression: str) -> bool:
        """Whether ``expression`` is true of the call.

        Raises:
            ExpressionError: if it is neither true nor false.
        """
        if type(result := self.value(expression)) is not bool:
            raise ExpressionError("it is neither true nor false")
        return result

    def value(self, expression: str) -> Any:
        """Raises ExpressionError if it has none."""
        program = _program(expression)
        result = self._scope_for(program).evaluate(program)
        if program.sources and isinstance(result, ExpressionError):
            self._trace_for(program)
            result = self._scope_for(program).evaluate(program)
        if isinstance(result, ExpressionError):
            raise result
        return result

    def _untraced(self, program: _Program) -> list[str]:
        wanted = program.sources
        return [name for name in self._values["args"] if name not in self._traces and (name in wanted or "" in wanted)]

    def _scope_for(self, program: _Program) -> _Scope:
        """With a source missing it gets none, so that it fails where it needs one and cannot take it for absent."""
        return self._bare if self._sourced is None or self._untraced(program) else self._sourced

    def _trace_for(self, program: _Program) -> None:
        self._traces |= {name: self._trace(name) for name in self._untraced(program)}
        source = {name: trace.source.value for name, trace in self._traces.items()}
        source_tool = {name: trace.tool for name, trace in self._traces.items()}
        self._sourced = _Scope(self._values | {"source": source, "source_tool": source_tool})


def _failure(error: str) -> ExpressionError:
    """The evaluator's complaint in plain words. It may quote an argument, so it is cut short."""
    if missing := re.search(r'Key not found in map : "?(.*?)"?$', error):
        return ExpressionError(f"there is no {missing[1][:80]!r}")
    if types := re.search(r"No matching overloads found : @?_?(.*?)_?\((.*)\)", error):
        return ExpressionError(f"{types[1]} does not work on ({types[2]})")
    return ExpressionError(re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", error)[:200])
