"""The folder in which each session was started."""

import os
from contextlib import suppress

from cachetools import FIFOCache

from turnkeel.actors.messages import Noted
from turnkeel.bridges.agents.hooks.hosts import EventKind, HookEvent
from turnkeel.bridges.review.activity import PROJECT_NOTE
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.errors import StoreError
from turnkeel.runtime.live.flows import Flow

_MAX_SESSIONS = 1000


class Projects:
    def __init__(self) -> None:
        self._known: FIFOCache[str, str] = FIFOCache(_MAX_SESSIONS)

    def of(self, host: str, event: HookEvent, guard: Guard) -> Flow[str]:
        """Only a prompt can move it, since the agent may choose where a call runs."""
        known = self._known.get(event.session)
        if known is None and event.moment is not EventKind.PROMPT:
            with suppress(StoreError):
                notes = [step.message for step in (yield from guard.records(f'"key":"{PROJECT_NOTE}"'))]
                known = next((each.value["folder"] for each in reversed(notes) if isinstance(each, Noted)), None)
        folder = known or event.started_in or event.directory
        if event.moment is EventKind.PROMPT and event.typed and event.directory:
            folder = event.directory
        if folder and (folder := os.path.realpath(folder)) != known:
            guard.tell(Noted(at=guard.clock(), key=PROJECT_NOTE, value={"folder": folder, "host": host}))
        self._known[event.session] = folder
        return folder
