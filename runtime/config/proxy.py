"""The ``[proxy]`` table."""

import os
import pkgutil
import string
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from attrs import Attribute, field, frozen
from attrs.validators import optional

from turnkeel.runtime.errors import ConfigError

Check: TypeAlias = Callable[[str, Mapping[str, Any]], Iterable[str]]
"""An operator's own check: from a tool's name and a call's arguments to violation ids."""


def _routes(_: object, __: "Attribute[Any]", routes: tuple[str, ...]) -> None:
    for route in routes:
        if not route.startswith("/") or "?" in route:
            raise ValueError(f'{route!r} matches no route; write a path with no host or query, as in "/v1/files/*"')


def _template(*known: str) -> Callable[[object, "Attribute[Any]", str], None]:
    def validate(_: object, __: "Attribute[Any]", text: str) -> None:
        fix = f"use {', '.join(f'{{{name}}}' for name in known)}, and write any other brace twice"
        try:
            parts = list(string.Formatter().parse(text))
        except ValueError:
            raise ValueError(f"a brace is not matched; {fix}") from None
        for _, name, form, conversion in parts:
            if name is not None and (name not in known or form or conversion):
                raise ValueError(f"{{{name}}} cannot be filled in as written; {fix}")
        if not text.strip():
            raise ValueError("it is empty, and a reply must say why its call is missing; write a notice")

    return validate


@frozen(kw_only=True)
class ProxySettings:
    """The HTTP proxy. The MCP proxy reads ``violations`` alone."""

    unjudged: tuple[str, ...] = field(default=(), validator=_routes)
    """Routes whose replies pass under enforce, whatever they carry. ``*`` stands for anything."""
    notice: str | None = field(
        default=None, validator=optional(_template("question", "tool", "arguments", "slots", "request", "reason"))
    )
    """What a reply says in place of a held call, if not its question. It takes ``{question}``, ``{tool}``,
    ``{arguments}``, ``{slots}``, ``{request}`` and ``{reason}``. End it with ``{question}``, for a yes to count.
    """
    denied_notice: str = field(
        default="[turnkeel] {tool} was not run, and is denied: {reason}.", validator=_template("tool", "reason")
    )
    """The same for a denied or rejected call. It takes ``{tool}`` and ``{reason}``."""
    trust_context: bool = False
    """Take the rules' ``context`` from a header. Set it only if every caller is your own code."""
    violations: str | None = None
    """Your own check, as ``module:function``, from a tool's name and arguments to ids for ``[identity] boundaries``.
    The module is installed, or stands beside the config.
    """

    def check(self, config_path: str | None) -> Check | None:
        """Import the operator's check. Its module may stand beside the config.

        Raises:
            ConfigError: if there is no such function.
        """
        if self.violations is None:
            return None
        where = f"{config_path}: proxy.violations"
        fix = 'write "module:function", of a module that is installed or stands beside the config'
        if config_path is not None and os.path.dirname(config_path) not in sys.path:
            sys.path.append(os.path.dirname(config_path))
        try:
            found: Check = pkgutil.resolve_name(self.violations)
        except Exception as error:
            raise ConfigError(where, f"{self.violations!r} cannot be imported ({error}); {fix}") from error
        if not callable(found):
            raise ConfigError(where, f"{self.violations!r} is no function; {fix}")
        return found
