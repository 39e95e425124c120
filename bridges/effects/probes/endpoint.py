"""A probe for a JSON document behind HTTP GET."""

import json
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from string import Formatter
from typing import Any
from urllib.parse import quote, urlsplit

from turnkeel.actors.bench.frames import ObservationUnitRef
from turnkeel.actors.bench.trial import Remembering
from turnkeel.bridges.effects.probes.units import Declaration, ProbeError, declared, require_function, unit
from turnkeel.bridges.http_client import NoReply, fetch
from turnkeel.runtime.turn.conversation import unique_keys

_ABSENT = object()


class JsonEndpoint(Remembering):
    """The effect of a tool on the JSON document at ``url``.

    ``holds`` maps each top-level key, or JSON Pointer, to the value that it must have afterwards. If it gives None the
    document must be gone (404 or 410). With ``watch_others``, every other value must stay as it was, unless its pointer
    matches a pattern in ``ignore``. A ``{name}`` in the URL's path or query is the call's argument of that name,
    percent-encoded. Redirects are not followed, so ``headers`` reach only the host that you named.

    Each reading is one GET with no proxy and no retry, so it does not wait for a service that is eventually consistent.
    """

    def __init__(
        self,
        url: str,
        holds: Declaration[Mapping[str, Any] | None],
        *,
        headers: Mapping[str, str] | None = None,
        watch_others: bool = False,
        ignore: Iterable[str] = (),
        timeout: float = 5.0,
        max_bytes: int = 1_000_000,
    ) -> None:
        require_function("holds", holds, 'lambda a: {"status": "cancelled"}')
        parts = urlsplit(url)
        if "@" in parts.netloc:
            raise ValueError("the URL holds a user name or password; pass an Authorization header in `headers`")
        if parts.scheme not in ("http", "https") or not parts.hostname or "{" in parts.netloc:
            raise ValueError("the URL must start with http:// or https:// and a fixed host")
        if not (timeout > 0 and max_bytes > 0):
            raise ValueError("`timeout` and `max_bytes` must be positive")
        self._origin = f"{parts.scheme}://{parts.netloc}"
        self._name = f"{parts.hostname}:{parts.port or (443 if parts.scheme == 'https' else 80)}"
        self._target = list(Formatter().parse((parts.path or "/") + (parts.query and f"?{parts.query}")))
        self._holds = holds
        self._headers = {"Accept": "application/json", "Cache-Control": "no-cache"}
        self._headers |= {name.title(): value for name, value in (headers or {}).items()}
        self._watch_others = watch_others
        self._ignore = tuple(map(_pointer, (ignore,) if isinstance(ignore, str) else ignore))
        self._timeout = timeout
        self._max_bytes = max_bytes
        self._pointers: tuple[str, ...] | None = None

    def expect(self, arguments: Mapping[str, Any], /) -> list[ObservationUnitRef]:
        self._path(arguments)  # A URL that cannot be built should be known before the tool runs.
        holds = declared("holds", self._holds, arguments)
        if holds is None:
            self._pointers = None
            return []
        if not isinstance(holds, Mapping) or not all(isinstance(key, str) for key in holds):
            raise ProbeError("`holds` must give a dict of keys or JSON Pointers and their values, or None")
        values = {_pointer(key): value for key, value in holds.items()}
        self._pointers = tuple(values)
        if self._watch_others and (before := self._get(arguments)) is not _ABSENT:
            values.update(self._others(before, ""))
        return [unit("json:document", True), *(unit(f"json:{pointer}", value) for pointer, value in values.items())]

    def observe(self, arguments: Mapping[str, Any], /) -> list[ObservationUnitRef]:
        document = self._get(arguments)
        if document is _ABSENT:
            return []
        values = {pointer: _resolve(document, pointer) for pointer in self._pointers or ()}
        if self._watch_others and self._pointers is not None:
            values.update(self._others(document, ""))
        found = (unit(f"json:{pointer}", value) for pointer, value in values.items() if value is not _ABSENT)
        return [unit("json:document", True), *found]

    def _others(self, value: Any, pointer: str) -> Iterator[tuple[str, Any]]:
        """The leaves under ``pointer`` that nobody declared."""
        pointers = self._pointers or ()
        if pointer in pointers or any(fnmatchcase(pointer, pattern) for pattern in self._ignore):
            return
        if isinstance(value, (dict, list)) and value:
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from self._others(item, f"{pointer}/{_escaped(str(key))}")
        elif not any(other.startswith(f"{pointer}/") for other in pointers):
            yield pointer, value

    def _get(self, arguments: Mapping[str, Any]) -> Any:
        url = self._origin + self._path(arguments)
        try:
            status, body = fetch("GET", url, self._headers, seconds=self._timeout, most=self._max_bytes, proxied=False)
        except NoReply as error:
            raise self._failure(str(error)) from None
        if len(body) > self._max_bytes:
            raise self._failure(f"answered with over {self._max_bytes:,} bytes; raise `max_bytes`")
        if status in (404, 410):
            return _ABSENT
        if status != 200:
            raise self._failure(f"answered {status}, not 200")
        try:
            return json.loads(body, object_pairs_hook=unique_keys, parse_constant=_not_json)
        except (ValueError, RecursionError):
            raise self._failure("did not answer with unambiguous JSON") from None

    def _path(self, arguments: Mapping[str, Any]) -> str:
        path = ""
        for literal, name, _, _ in self._target:
            path += quote(literal, safe="%/?&=+:;,@!$'()*[]")
            if name is None:
                continue
            if name not in arguments:
                raise ProbeError(f"the URL needs the argument {name!r}; the call has {', '.join(arguments) or 'none'}")
            if str(arguments[name]) in ("", ".", ".."):
                raise ProbeError(f"the argument {name!r} would lead the probe to another document")
            path += quote(str(arguments[name]), safe="")
        return path

    def _failure(self, what: str) -> ProbeError:
        return ProbeError(f"{self._name} {what}")


def _not_json(constant: str) -> None:
    raise ValueError(constant)


def _escaped(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")


def _pointer(key: str) -> str:
    return key if not key or key.startswith("/") else f"/{_escaped(key)}"


def _resolve(value: Any, pointer: str) -> Any:
    for token in pointer.split("/")[1:]:
        key = token.replace("~1", "/").replace("~0", "~")
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return _ABSENT
    return value
