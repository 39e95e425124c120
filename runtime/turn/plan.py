"""Which checks run under one set of settings, which of them a call waits for, and whose word counts."""

import importlib
from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple, cast

from turnkeel.actors.clarify import tools
from turnkeel.actors.core import Core
from turnkeel.actors.identity.settings import DEFAULT_ENCODER
from turnkeel.actors.messages import Event, Gap, Proposed, Ruling, Settled
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.registry import Check, Veto, checks
from turnkeel.actors.settings import Settings

RELEASE = "0.3.0"
_TOOLS = 4096


@cache
def core_of(name: str) -> Core:
    """Imported on first use, so that a check which is off costs nothing, least of all Numba."""
    return cast(Core, importlib.import_module(checks()[name].core))


def versions_under(settings: Settings) -> dict[str, str]:
    """The checks that ``settings`` switch on, each with its version."""
    return {str(name): core_of(name).VERSION for name in checks() if settings.mode_of(name) is not Mode.OFF}


class Route(NamedTuple):
    """What one check is sent."""

    inputs: frozenset[type]
    events: frozenset[type]
    rulings: bool
    events_if_announced: frozenset[type]


def _route(core: Core) -> Route:
    events = frozenset(kind for kind in core.HANDLES if issubclass(kind, Event))
    inputs = frozenset({*core.HANDLES, Gap}) - events
    return Route(inputs, events - {Ruling, Settled}, Ruling in events, events - {Ruling})


class Plan:
    """``versions`` and ``release`` say what judged a journal. Only the checks that it names run, as they are today."""

    def __init__(
        self, settings: Settings, policy: str, versions: Mapping[str, str] | None = None, release: str = RELEASE
    ) -> None:
        self.settings = settings
        self.policy = policy
        self.versions = versions_under(settings) if versions is None else dict(versions)
        self.release = release
        active = [check for check in checks().values() if check.name in self.versions]
        self.active = tuple(check.name for check in active)
        self.leading = tuple(check.name for check in active if _leads(check, settings))
        """The checks that a call's verdict rests on."""
        self.trailing = tuple(name for name in self.active if name not in self.leading)
        self.ruling = tuple(c.name for c in active if c.name in self.leading and c.veto is not Veto.EVIDENCE)
        self.enforcing = tuple(name for name in self.ruling if settings.mode_of(name) is Mode.ENFORCE)
        self.essential = frozenset(name for name in self.leading if settings.asked_mode(name) is Mode.ENFORCE)
        """The checks whose failure stops a call. If there are none, no call waits for a verdict."""
        self.holds = Actor.COMMIT in self.active and bool(self.enforcing)
        """Whether a call can be held for a person's answer."""
        self.cores = {name: core_of(name) for name in self.active}
        self.routes = {name: _route(core) for name, core in self.cores.items()}
        self.told = frozenset(name for name, core in self.cores.items() if Settled in core.HANDLES)
        # What the config says of a tool is asked several times a call.
        self.lags: Callable[[str], bool] = lru_cache(_TOOLS)(partial(tools.lags, settings))
        self.limited: Callable[[str], object] = lru_cache(_TOOLS)(partial(tools.limits_for, settings))
        self._weighty: dict[tuple[str, object], bool] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.settings, self.policy, self.versions, self.release)

    def needs_store(self, call: Proposed) -> bool:
        """Whether ``call`` is irreversible or limited."""
        if call.effects is not None or len(self._weighty) > _TOOLS:
            return tools.needs_store(self.settings, call)
        if (known := self._weighty.get((call.tool, call.hint))) is None:
            known = self._weighty[call.tool, call.hint] = tools.needs_store(self.settings, call)
        return known

    def outdated(self) -> list[str]:
        """What has changed, since the journal was written, in the code that judged it."""
        today = {"turnkeel": RELEASE} | {name: core.VERSION for name, core in self.cores.items()}
        return [
            f"{name} {version} (now {today.get(name, 'absent')})"
            for name, version in ({"turnkeel": self.release} | self.versions).items()
            if version and version != today.get(name)
        ]


def _leads(check: Check, settings: Settings) -> bool:
    if check.veto is Veto.CERTIFIED:
        # A host's own encoder is waited for even so: it is a check of theirs, and its failure must allow no effect.
        own_encoder = settings.identity.encoder != DEFAULT_ENCODER
        return settings.identity.calibrated or own_encoder or settings.reads("flagged")
    return check.veto is not Veto.NEVER
