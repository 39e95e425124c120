"""Files that people edit: read as any editor saves them, and refused with the line, the key and the fix."""

import codecs
import difflib
import json
import re
import tomllib
import traceback
from bisect import bisect_left
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import attrs
from cattrs.errors import ClassValidationError, ForbiddenExtraKeysError, IterableValidationError

from turnkeel.runtime.errors import ConfigError
from turnkeel.runtime.journal.codec import converter

T = TypeVar("T")
Keys: TypeAlias = tuple[str | int, ...]

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16 or UTF-32 file, with any byte order mark and any line ending."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ConfigError(str(path), f"cannot read it ({error.strerror}); check the path") from None
    encoding = next((name for bom, name in _BOMS if data.startswith(bom)), "utf-8-sig")
    if encoding == "utf-8-sig" and b"\0" in data[:2]:
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}:{line}", "this is not UTF-8 or UTF-16 text; save the file as UTF-8") from None
    return re.sub(r"\r+\n|\r", "\n", text)


def _holds(data: Any, keys: Keys) -> bool:
    try:
        for key in keys:
            data = data[key]
    except (KeyError, IndexError, TypeError):
        return False
    return True


def _dotted(keys: Keys) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).removeprefix(".")


def _first_problem(error: BaseException, keys: Keys) -> tuple[Keys, str]:
    """Walk cattrs' tree of errors down to the first leaf. A misspelt key comes before the gap that it leaves."""
    if isinstance(error, ForbiddenExtraKeysError):
        key = min(error.extra_fields)
        known = [field.name for field in attrs.fields(error.cl)]
        close = difflib.get_close_matches(key.lower(), known, n=1)
        fix = f"did you mean {close[0]!r}?" if close else f"remove it, or use one of {', '.join(known)}"
        return (*keys, key), f"unknown key; {fix}"
    if isinstance(error, ClassValidationError):
        fields, own = error.group_exceptions()
        if own:
            return _first_problem(own[0], keys)
        inner, note = fields[0]
        if isinstance(inner, KeyError):
            return (*keys, note.name), "this key is missing; add it"
        return _first_problem(inner, (*keys, note.name))
    if isinstance(error, IterableValidationError):
        items, own = error.group_exceptions()
        return _first_problem(own[0], keys) if own else _first_problem(items[0][0], (*keys, items[0][1].index))
    return (*keys, *_validated_field(error)), str(error.args[0]) if error.args else repr(error)


def _validated_field(error: BaseException) -> Keys:
    """cattrs lays a validator's error at the door of the whole table, but attrs passed the validator its field."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    fields = (value for frame in frames for value in frame.f_locals.values() if isinstance(value, attrs.Attribute))
    return tuple(field.name for field in islice(fields, 1))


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
            found, problem = _first_problem(error, keys)
            raise self.error(found, problem) from None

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
