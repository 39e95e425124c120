"""Which of the model APIs a request is for, however its path is spelt."""

from collections.abc import Sequence
from enum import Enum, auto
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from turnkeel.bridges.agents.proxy.protocols import ANTHROPIC, CHAT, RESPONSES
from turnkeel.bridges.agents.proxy.protocols.protocol import Protocol
from turnkeel.bridges.agents.proxy.transport.client import Headers, header


class RoutePurpose(Enum):
    TURN = auto()
    """The model is asked for a reply."""
    COMPACTION = auto()
    """A history is sent, and comes back shorter."""
    INVOCATION = auto()
    """A model server's one route for all that it does. Only the body tells whether this is a turn."""
    RETRIEVAL = auto()
    """A reply that the provider has stored is fetched."""
    OTHER = auto()


class ProxyRoute(NamedTuple):
    purpose: RoutePurpose
    protocol: Protocol
    """For any other route, the one whose errors the client is likely to understand."""

    @property
    def label(self) -> str:
        return "other" if self.purpose in (RoutePurpose.OTHER, RoutePurpose.INVOCATION) else self.protocol.name


@lru_cache(maxsize=256)
def segments(path: bytes) -> list[str] | None:
    """The path as the most lenient server would read it, or None if it climbs above its root."""
    text = path.decode("latin-1").partition("#")[0]
    for _ in range(4):
        text = unquote(text)
    kept: list[str] = []
    for segment in text.partition("?")[0].lower().replace("\\", "/").split("/"):
        segment = segment.partition(";")[0].partition("\0")[0].strip()
        if segment == "..":
            if not kept:
                return None
            kept.pop()
        elif segment not in ("", "."):
            kept.append(segment.removesuffix(".json"))
    return kept


def is_listed(path: bytes, patterns: Sequence[str]) -> bool:
    """Whether the operator lists ``path``. It must match both as it is spelt and as a lenient server would read it."""
    readings = [path.decode("latin-1").lower().rstrip("/"), "/" + "/".join(segments(path) or ())]
    wanted = [pattern.lower().rstrip("/") for pattern in patterns]
    return any(all(fnmatchcase(reading, pattern) for reading in readings) for pattern in wanted)


def _api(parts: list[str]) -> Protocol | None:
    if parts[-2:] == ["chat", "completions"]:
        return CHAT
    if parts[-1:] == ["responses"]:
        return RESPONSES
    # The Assistants API adds a message to a thread under the same name.
    return ANTHROPIC if parts[-1:] == ["messages"] and parts[-3:-2] != ["threads"] else None


def route_of(method: str, parts: list[str], headers: Headers) -> ProxyRoute:
    """``parts`` are the segments of the upstream's whole path. Gateways put anything before the API's own."""
    if method not in ("HEAD", "OPTIONS", "DELETE"):
        api = _api(parts)
        if api is not None and method != "GET":
            return ProxyRoute(RoutePurpose.TURN, api)
        if parts[-2:] == ["responses", "compact"]:
            return ProxyRoute(RoutePurpose.COMPACTION, RESPONSES)
        if parts[-1:] == ["invocations"] and method == "POST":
            return ProxyRoute(RoutePurpose.INVOCATION, CHAT)
        stored = api or _api(parts[:-1]) or (_api(parts[:-2]) if parts[-1:] == ["cancel"] else None)
        if stored in (CHAT, RESPONSES) and parts[-2:] != ["responses", "input_tokens"]:
            return ProxyRoute(RoutePurpose.RETRIEVAL, CHAT if stored is CHAT else RESPONSES)
    return ProxyRoute(RoutePurpose.OTHER, ANTHROPIC if header(headers, b"anthropic-version") else CHAT)
