"""A Python function's arguments by name, after defaults and coercion, and the way back to a call."""

import functools
import inspect
import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_Kind = inspect.Parameter
_ANYTHING = inspect.signature(lambda *_positional, **_named: None)
_TRUTH = {"true": True, "false": False}


def _scalar_of(annotation: Any) -> str:
    """The name of the one scalar type that an annotation allows, read as text so that strings work too."""
    text = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    found = re.fullmatch(r"(?:typing\.)?(?:(?:Optional|Annotated)\[)?(int|float|bool)(?: \| None|\]|,.*)?", text)
    return found[1] if found else ""


def coerced(text: str, scalar: str) -> Any:
    """``text`` as the "int", "float" or "bool" that it spells, or as it is if it spells none."""
    if scalar == "bool":
        return _TRUTH.get(text.lower(), text)
    with suppress(ValueError):
        number = int(text) if scalar == "int" else float(text)
        if scalar == "int" or math.isfinite(number):
            return number
    return text


class Signature:
    """``loose`` takes any arguments, and knows none by position."""

    def __init__(self, function: Callable[..., Any], *, loose: bool = False) -> None:
        self._fixed: tuple[Any, ...] = ()
        self._preset: dict[str, Any] = {}
        # A partial's own signature hides the arguments that it fixes, and an approval must be bound to those too.
        while isinstance(function, functools.partial):
            self._fixed, self._preset = (*function.args, *self._fixed), function.keywords | self._preset
            function = function.func
        self._function = function
        self._signature = _ANYTHING
        if not loose:
            with suppress(ValueError):
                self._signature = inspect.signature(function)
        parameters = self._signature.parameters.values()
        self._extra = next((p.name for p in parameters if p.kind is _Kind.VAR_KEYWORD), None)
        self._by_position = [p.name for p in parameters if p.kind is _Kind.POSITIONAL_OR_KEYWORD]
        self._positional = [p.name for p in parameters if p.kind <= _Kind.POSITIONAL_OR_KEYWORD]
        self.defaults = {p.name: p.default for p in parameters if p.default is not _Kind.empty}
        self._simple = all(p.kind in (_Kind.POSITIONAL_OR_KEYWORD, _Kind.KEYWORD_ONLY) for p in parameters)
        self._names = dict.fromkeys(self._signature.parameters)
        self._scalars = {p.name: scalar for p in parameters if (scalar := _scalar_of(p.annotation))}

    @property
    def description(self) -> str:
        """The first paragraph of its docstring."""
        text = getattr(self._function, "__doc__", None)
        return " ".join(text.strip().partition("\n\n")[0].split()) if isinstance(text, str) else ""

    @property
    def parameters(self) -> tuple[str, ...] | None:
        """None where it takes any."""
        return tuple(self._names) if self._simple else None

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """Every argument by name, with ``**kwargs`` spread out among them.

        Raises:
            TypeError: if the function could not be called like this.
        """
        if self._fixed or self._preset:
            args, kwargs = self._fixed + args, self._preset | kwargs
        if self._simple:
            if not args and kwargs.keys() == self._names.keys():
                return self._names | kwargs
            # The common case, several times faster than `inspect`, which is left to word any error.
            given = dict(zip(self._by_position, args, strict=False), **kwargs)
            whole = self.defaults | given
            if len(given) == len(args) + len(kwargs) and whole.keys() == self._names.keys():
                return self._names | whole
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        arguments = dict(bound.arguments)
        if self._extra is not None:
            extra = arguments.pop(self._extra)
            if clash := extra.keys() & arguments.keys():
                raise TypeError(f"{min(clash)!r} names two arguments")
            arguments |= extra
        return arguments

    def defaulted(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[str, ...]:
        """The arguments that such a call leaves to their defaults."""
        passed = self._positional[: len(self._fixed) + len(args)]
        return tuple(name for name in self.defaults if not (name in passed or name in kwargs or name in self._preset))

    def coerce(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """``arguments`` itself, unless a number or truth value came as text, as models often send them."""
        for name, scalar in self._scalars.items():
            if type(arguments.get(name)) is str:
                arguments = arguments | {name: coerced(arguments[name], scalar)}
        return arguments

    def call(self, arguments: dict[str, Any]) -> Any:
        named = {name: arguments[name] for name in self._signature.parameters if name != self._extra}
        if self._extra is not None:
            named[self._extra] = {name: value for name, value in arguments.items() if name not in named}
        bound = inspect.BoundArguments(self._signature, named)
        return self._function(*bound.args, **bound.kwargs)
