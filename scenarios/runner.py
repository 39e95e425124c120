"""Runs a scenario in a temporary folder, and judges it by what its journal holds."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count
from pathlib import Path

from attrs import evolve, frozen

from turnkeel.actors.digest import digest
from turnkeel.actors.drive.messages import EnergyChanged
from turnkeel.actors.messages import Finding, Opened, Settled, Verified
from turnkeel.actors.modes import Actor, Mode
from turnkeel.runtime.errors import StoreError
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.records import Entry
from turnkeel.runtime.journal.replay import RecordedSession, recorded_sessions
from turnkeel.runtime.journal.sql import storable
from turnkeel.runtime.journal.store import Batch, Store
from turnkeel.runtime.turn.loop import Fault, Step
from turnkeel.scenarios.expectations import UnmetExpectation, check
from turnkeel.scenarios.loading import Scenario
from turnkeel.scenarios.player import Beat, Player, session_id
from turnkeel.scenarios.script import FIRST_SESSION


@frozen
class ScenarioRun:
    scenario: Scenario
    beats: list[Beat]
    sessions: list[RecordedSession]
    expectations: int
    failures: list[UnmetExpectation]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def digest(self) -> str:
        """Covers every record of the run."""
        return digest([(row.kind, row.body) for session in self.sessions for row in session.rows])


def run(scenario: Scenario, keep: Store | None = None) -> ScenarioRun:
    """Play ``scenario`` against an empty store, so that no earlier run can sway it. ``keep`` gets a copy."""
    with tempfile.TemporaryDirectory(prefix="turnkeel-") as folder:
        player = Player(scenario, Path(folder), _label(scenario, keep))
        played = list(player.play())
        with open_store(player.store) as store:
            sessions = list(recorded_sessions(store))
    if keep is not None and keep.append([_batch(session) for session in sessions]):
        raise StoreError(f"{keep.name}: another process took a session's id; run into one store one process at a time")
    beats = list(_annotated(scenario, played, sessions))
    expectations, failures = check(scenario, beats)
    faults = [
        UnmetExpectation(str(scenario.document.path), f"the {fault.actor} actor failed: {fault.detail}")
        for session in sessions
        for step in session.steps
        for fault in step.all(Fault)
    ]
    return ScenarioRun(scenario, beats, sessions, expectations, faults + failures)


def _label(scenario: Scenario, keep: Store | None) -> str:
    names = [FIRST_SESSION, *(step.session for step in scenario.script.steps if step.session is not None)]
    first = storable(f"{scenario.name}/seed-{scenario.seed}")
    return next(
        label
        for label in chain([first], (f"{first}~{copy}" for copy in count(2)))
        if keep is None or not any(keep.steps(storable(session_id(label, name))) for name in names)
    )


def _batch(session: RecordedSession) -> Batch:
    """The records alone: a story must not open a request, leave a belief or draw on a backstop in a real store."""
    opened: Opened = session.steps[0].message
    entries = [
        Entry(row.kind, row.body, step.message.at) for row, step in zip(session.rows, session.steps, strict=True)
    ]
    return Batch(session.id, opened.user, 0, entries, session.plan)


def _annotated(scenario: Scenario, beats: Sequence[Beat], sessions: Sequence[RecordedSession]) -> Iterator[Beat]:
    by_time: dict[float, Step] = defaultdict(lambda: Step(None, [], {}))
    for session in sessions:
        for step in session.steps:
            by_time[step.message.at].events += step.events
    settings = scenario.settings
    start = None if settings.mode_of(Actor.DRIVE) is Mode.OFF else settings.drive.energy
    energies: dict[str, float | None] = defaultdict(lambda: start)
    for beat in beats:
        happened = by_time[beat.at]
        for change in happened.all(EnergyChanged):
            energies[beat.session] = change.level
        settled, verified = happened.first(Settled), happened.first(Verified)
        yield evolve(
            beat,
            verdict=settled.action if settled else None,
            supported=verified.supported if verified else None,
            findings=tuple(happened.all(Finding)),
            energy=energies[beat.session],
        )
