"""What a session's user and agent are still to be told, until the host will pass it on."""

import threading
from typing import Any

from cachetools import FIFOCache

from turnkeel.bridges.agents.hooks.hosts import ClaudeCode, HookEvent
from turnkeel.runtime.journal.sql import storable

_MAX_SESSIONS = 1000
_MAX_TOLD = 5


class Notices:
    def __init__(self) -> None:
        self._user: FIFOCache[str, list[str]] = FIFOCache(_MAX_SESSIONS)
        self._lock = threading.Lock()
        self._agent: FIFOCache[str, list[str]] = FIFOCache(_MAX_SESSIONS)

    def for_the_user(self, session: str, text: str) -> None:
        """On any thread."""
        with self._lock:
            self._user.setdefault(session, []).append(text)

    def for_the_agent(self, session: str, text: str) -> None:
        self._agent.setdefault(session, []).append(text)

    def added_to(self, answer: dict[str, Any], protocol: ClaudeCode, event: HookEvent) -> dict[str, Any]:
        session = storable(event.session)
        with self._lock:
            if session not in self._user:
                return answer
            user, agent = ("\n".join(told.get(session, [])[-_MAX_TOLD:]) for told in (self._user, self._agent))
            if protocol.hears(event) or not agent:
                del self._user[session]
                self._agent.pop(session, None)
        more = protocol.notice(event, user, agent)
        both = {key: f"{answer[key]}\n{more[key]}" for key in more if isinstance(answer.get(key), str)}
        return more | answer | both
