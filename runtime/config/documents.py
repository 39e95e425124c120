"""Files that people edit: read as any editor saves them, and refused with the line, the key and the fix."""

import difflib
import io
import json
import re
import tomllib
from bisect import bisect_left
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import attrs
from cattrs.errors import (
    AttributeValidationNote,
    ClassValidationError,
    ForbiddenExtraKeysError,
    IterableValidationError,
)

from turnkeel.runtime.errors import ConfigError
from turnkeel.runtime.journal.codec import converter

T = TypeVar("T")
Keys: TypeAlias = tuple[str | int, ...]


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16 or UTF-32 file, with any line ending."""
    try:
        data = path.read_bytes()
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except OSError as error:
        raise ConfigError(str(path), f"cannot read it ({error.strerror}); check the path") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}:{line}", "this is not UTF-8 or UTF-16 text; save the file as UTF-8") from None


def _holds(data: Any, keys: Keys) -> bool:
    try:
        for key in keys:
            data = data[key]
    except (KeyError, IndexError, TypeError):
        return False
    return True


def _dotted(keys: Keys) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).removeprefix(".")


def _first_problem(error: BaseException, data: Any) -> tuple[Keys, str]:
    """Walk cattrs' tree of errors down to the first leaf. A misspelt key comes before the gap that it leaves."""
    if isinstance(error, ForbiddenExtraKeysError):
        key = min(error.extra_fields)
        known = [field.name for field in attrs.fields(error.cl)]
        close = difflib.get_close_matches(key.lower(), known, n=1)
        fix = f"did you mean {close[0]!r}?" if close else f"remove it, or use one of {', '.join(known)}"
        return (key,), f"unknown key; {fix}"
    if not isinstance(error, (ClassValidationError, IterableValidationError)):
        return (), str(error.args[0]) if error.args else repr(error)
    parts, own = error.group_exceptions()
    if own:
        keys, problem = _first_problem(own[0], data)
        return keys or _invalid_field(error.cl, data), problem
    inner, note = parts[0]
    place = note.name if isinstance(note, AttributeValidationNote) else note.index
    if not _holds(data, (place,)):
        return (place,), "this key is missing; add it"
    keys, problem = _first_problem(inner, data[place])
    return (place, *keys), problem


def _invalid_field(kind: Any, table: Any) -> Keys:
    """cattrs lays a validator's error at the door of the whole table, so the validators are asked again, one by one."""
    if not attrs.has(kind):
        return ()
    draft: Any = object.__new__(kind)
    for field in attrs.fields(kind):
        value = converter.structure(table[field.name], field.type) if field.name in table else field.default
        if isinstance(value, attrs.Factory):  # type: ignore[arg-type]
            value = value.factory(draft) if value.takes_self else value.factory()
        object.__setattr__(draft, field.name, value)
    for field in attrs.fields(kind):
        try:
            if field.validator is not None:
                field.validator(draft, field, getattr(draft, field.name))
        except (TypeError, ValueError):
            return (field.name,)
    return ()


@attrs.define
class Document:
    """A parsed file that can say where each of its keys stands."""

    path: Path
    data: Any
    text: str = ""
    """The TOML source, if that is what it was."""
    mounts: dict[Keys, "Document"] = attrs.Factory(dict)
    """Other files whose content stands in for one of this file's values."""

    @classmethod
    def read(cls, path: Path) -> "Document":
        """Read a TOML file."""
        text = read_text(path)
        try:
            return cls(path, tomllib.loads(text), text)
        except RecursionError:
            raise ConfigError(str(path), "it nests too deeply; flatten it") from None
        except ValueError as error:
            found = re.search(r" \(at line (\d+), column \d+\)", str(error))
            line = int(found[1]) if found else text.count("\n") or 1
            source = re.sub(r"://.*@", "://...@", text.split("\n")[line - 1].strip())
            fix = "write key = value once each, with text in straight quotes and Windows paths in 'single quotes'"
            problem = str(error).replace(found[0], "") if found else str(error)
            raise ConfigError(f"{path}:{line}", f"not valid TOML ({problem}) in {source[:80]!r}; {fix}") from None

    @classmethod
    def read_json(cls, path: Path) -> "Document":
        try:
            return cls(path, json.loads(read_text(path)))
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", 1)
            raise ConfigError(f"{path}:{line}", f"not valid JSON ({error}); write the file again") from None

    def structure(self, kind: type[T], data: Any, keys: Keys = ()) -> T:
        """``data``, which stands at ``keys`` in this file, as a ``kind``."""
        try:
            return converter.structure(data, kind)
        except Exception as error:
            found, problem = _first_problem(error, data)
            raise self.error((*keys, *found), problem) from None

    def error(self, keys: Keys, problem: str) -> ConfigError:
        for prefix, mounted in self.mounts.items():
            if keys[: len(prefix)] == prefix:
                return mounted.error(keys[len(prefix) :], problem)
        line = self._line(keys)
        where = f"{self.path}:{line}" if line else str(self.path)
        return ConfigError(f"{where}: {_dotted(keys)}" if keys else where, problem)

    def _line(self, keys: Keys) -> int | None:
        """tomllib keeps no positions, so this bisects for the shortest head of the file that holds the key."""
        lines = self.text.split("\n")

        def reaches(count: int) -> bool:
            for end in range(count, len(lines) + 1):
                try:
                    return _holds(tomllib.loads("\n".join(lines[:end])), keys)
                except tomllib.TOMLDecodeError:
                    continue
            return True

        while keys and not reaches(len(lines)):
            keys = keys[:-1]
        return bisect_left(range(len(lines) + 1), True, key=reaches) if keys else None
