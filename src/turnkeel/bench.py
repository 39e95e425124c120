"""Check what a tool really did: declare its effect, and a probe looks for it in the world."""

from turnkeel.actors.bench.frames import (
    ExpectedObservationFrame,
    FalsificationResidual,
    FalsificationRun,
    ObservationUnitRef,
    build_expected_observation_frame,
    compare_expected_to_observation,
)
from turnkeel.actors.bench.messages import Effect
from turnkeel.bridges.effects.probes.directory import Directory
from turnkeel.bridges.effects.probes.endpoint import JsonEndpoint
from turnkeel.bridges.effects.probes.sqlite import SqliteQuery
from turnkeel.bridges.effects.probes.units import unit

__all__ = [
    "Directory",
    "Effect",
    "ExpectedObservationFrame",
    "FalsificationResidual",
    "FalsificationRun",
    "JsonEndpoint",
    "ObservationUnitRef",
    "SqliteQuery",
    "build_expected_observation_frame",
    "compare_expected_to_observation",
    "unit",
]
