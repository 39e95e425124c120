"""Whose request this is. A credential is known only by its digest, and is taken out of all that is recorded."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl

from attrs import evolve

from turnkeel.actors.digest import digest
from turnkeel.bridges.agents.proxy.transport.client import Headers, header
from turnkeel.runtime.turn.conversation import Item

_CREDENTIAL_HEADERS = (b"authorization", b"x-api-key", b"api-key", b"x-goog-api-key", b"ocp-apim-subscription-key")
_CREDENTIAL_PARAMETERS = ("key", "apikey", "api_key", "api-key", "access_token", "subscription-key")
_SESSION_HEADERS = (
    b"x-turnkeel-session",
    b"x-claude-code-session-id",
    b"thread-id",  # Codex, with the two that its earlier versions send
    b"session-id",
    b"session_id",
    b"x-opencode-session",
)
_SUBAGENT_HEADERS = (
    b"x-claude-code-agent-id",
    b"x-openai-subagent",
    b"x-codex-parent-thread-id",
    b"x-parent-session-id",
)
_SHORTEST_SECRET = 16
"""A shorter key is a stand-in such as "none", which may well be a word of the conversation too."""


def _text(value: str) -> str:
    """A header's bytes as UTF-8, where they are that."""
    try:
        return value.encode("latin-1").decode()
    except UnicodeDecodeError:
        return value


def _first(headers: Headers, names: Iterable[bytes]) -> str:
    return _text(next(filter(None, (header(headers, name) for name in names)), ""))


def _session_name(headers: Headers) -> str:
    # Other clients send this header to pick a server, and may give many people's conversations one value.
    is_opencode = header(headers, b"user-agent").startswith("opencode/")
    return _first(headers, (*_SESSION_HEADERS, *([b"x-session-affinity"] if is_opencode else ())))


def _replaced(value: Any, pairs: list[tuple[str, str]]) -> Any:
    if isinstance(value, str):
        for old, new in pairs:
            value = value.replace(old, new)
    elif isinstance(value, dict):
        return {_replaced(key, pairs): _replaced(inner, pairs) for key, inner in value.items()}
    elif isinstance(value, list):
        return [_replaced(inner, pairs) for inner in value]
    return value


class ProxyClient:
    def __init__(self, headers: Headers, query: bytes) -> None:
        given = [header(headers, name) for name in _CREDENTIAL_HEADERS]
        given += [value for name, value in parse_qsl(query.decode("latin-1")) if name.lower() in _CREDENTIAL_PARAMETERS]
        keys = sorted({key[7:].strip() if key[:7].lower() == "bearer " else key for key in given} - {""})
        self.scope = digest("credential", keys)[:32]
        self._secrets = [(key, f"<key {digest(key)[:16]}>") for key in keys if len(key) >= _SHORTEST_SECRET]
        self.subagent = self.hidden(_first(headers, _SUBAGENT_HEADERS))
        """What the host calls the subagent that sent this, if one did."""
        self.by_host = not header(headers, b"x-turnkeel-session")
        """Nobody named the session for us, so the host may send requests under it that are no part of the chat."""
        self.context = _first(headers, [b"x-turnkeel-context"])
        self._name = self.hidden(_session_name(headers))
        self.session = self.session_for(self.subagent)
        """Empty if the client named none."""
        self.user = f"{self.hidden(_text(header(headers, b'x-turnkeel-user')))}@{self.scope}"
        """Beliefs are kept by user, so one credential's users must not be another's."""

    def session_for(self, part: str) -> str:
        """A subagent or a side request has a history of its own, and so a session of its own."""
        return f"{self._name}{f'/{part}' if part else ''}@{self.scope}" if self._name else ""

    def inferred(self, *signs: object) -> str:
        """A session id from what a conversation is recognised by. No header gives one like it."""
        return f"inferred-{digest(self.scope, self.user, *signs)[:32]}"

    def hidden(self, value: Any) -> Any:
        """A JSON value without the caller's key, which gets into a conversation when a tool prints the environment."""
        return _replaced(value, self._secrets) if self._secrets else value

    def shown(self, value: Any) -> Any:
        """Undoes ``hidden``, for what goes back to this caller."""
        return _replaced(value, [(stand_in, key) for key, stand_in in self._secrets]) if self._secrets else value

    def cleaned(self, item: Item) -> Item:
        if not self._secrets or not (item.calls or any(key in item.text for key, _ in self._secrets)):
            return item
        calls = tuple(
            evolve(call, arguments=self.hidden(call.arguments), malformed=self.hidden(call.malformed))
            for call in item.calls
        )
        return evolve(item, text=self.hidden(item.text), calls=calls)
