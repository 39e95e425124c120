"""Who gets which message, and whose word counts."""

import importlib
from functools import cache
from typing import cast

from turnkeel.actors.core import Core
from turnkeel.actors.messages import Gap
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.settings import Settings

_MODULES = {
    Actor.IDENTITY: "identity.gate",
    Actor.LEDGER: "identity.ledger",
    Actor.COMMIT: "clarify.core",
    Actor.BENCH: "bench.core",
    Actor.DRIVE: "drive.core",
}
_CHECKS = (Actor.IDENTITY, Actor.LEDGER, Actor.COMMIT)


@cache
def core_of(actor: Actor) -> Core:
    """Imported on first use, so that an actor which is off costs nothing, least of all Numba."""
    return cast(Core, importlib.import_module(f"turnkeel.actors.{_MODULES[actor]}"))


class Plan:
    """Who gets which message, and whose word counts, under one set of settings."""

    def __init__(self, settings: Settings, policy: str) -> None:
        self.settings = settings
        self.policy = policy
        self.active = tuple(actor for actor in Actor if settings.mode_of(actor) is not Mode.OFF)
        self.checks = tuple(actor for actor in self.active if actor in _CHECKS)
        self.enforcing = tuple(actor for actor in self.checks if settings.mode_of(actor) is Mode.ENFORCE)
        asked = frozenset(actor for actor in self.active if settings.asked_mode(actor) is Mode.ENFORCE)
        self.vital = asked if asked - {Actor.DRIVE} else frozenset()
        """The actors whose failure stops a call. If there are none, no call waits for a verdict."""
        self.routes: dict[type, tuple[Actor, ...]] = {Gap: self.active}
        for actor in self.active:
            for kind in set(core_of(actor).HANDLES) - {Gap}:
                self.routes[kind] = (*self.routes.get(kind, ()), actor)
