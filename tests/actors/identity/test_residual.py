import math

import numpy as np
import pytest
from attrs import define, evolve

from turnkeel.actors.identity.ports import IdentityPort
from turnkeel.actors.identity.precision import PrecisionPort
from turnkeel.actors.identity.residual import (
    PASS_THROUGH,
    Handoff,
    Operator,
    ReplayChain,
    ReplayChainError,
    Residual,
    Witness,
    WitnessDriftError,
    hand_off,
    verify_replay_chain,
)
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.identity.versors import MalformedVersorError
from turnkeel.actors.messages import Action
from turnkeel.kernels import rotor
from turnkeel.scenarios.evals.suite import multivector, turn, walk

DEFAULT = IdentitySettings()


@define
class Budget:
    """A port with no geometry: is the spending all itemised?"""

    name: str = "budget"
    operator: Operator | None = PASS_THROUGH
    action: Action | None = Action.PROCEED
    meddles: bool = False

    def witness(self, subject):
        witness = Witness("trip", dict(subject))
        if self.meddles:
            subject["food"] += 1
        return witness

    def decompose(self, witness):
        parts = dict(witness.measurements)
        return Residual(parts.pop("total"), parts, 0.0)

    def select(self, residual):
        return self.operator

    def decide(self, witness):
        return self.action


def trip(**changes):
    return {"total": 5.0, "food": 2.0, "rail": 3.0} | changes


def test_a_port_needs_only_the_protocol():
    record = ReplayChain().run(Budget(), trip())
    assert (record.action, record.operator, record.reasons) == (Action.PROCEED, "pass_through", ())
    assert record.channels == (("food", 2.0), ("rail", 3.0))


@pytest.mark.parametrize(
    ("port", "subject", "reason"),
    [
        (Budget(), {}, "missing_evidence"),
        (Budget(), trip(food=math.nan), "missing_evidence"),
        (Budget(), trip(total=6.0), "unaccounted_residual"),
        (Budget(), trip(food=-1.0, rail=6.0), "unaccounted_residual"),
        (Budget(operator=None), trip(), "no_permitted_operator"),
        (Budget(operator=Operator("trim", 1e-300)), trip(), "nonzero_bound"),
        (Budget(operator=Operator("trim", math.nan)), trip(), "nonzero_bound"),
    ],
)
def test_the_protocol_abstains_whatever_the_port_decides(port, subject, reason):
    record = ReplayChain().run(port, subject)
    assert (record.action, record.reasons) == (Action.ABSTAIN, (reason,))


def test_a_port_that_decides_nothing_abstains():
    assert ReplayChain().run(Budget(action=None), trip()).action is Action.ABSTAIN


def test_a_drifting_witness_raises_and_records_nothing():
    chain = ReplayChain()
    with pytest.raises(WitnessDriftError):
        chain.run(Budget(meddles=True), trip())
    assert chain.records == ()


@pytest.mark.parametrize(
    "damage",
    [
        lambda a, b, c: [a, evolve(b, action=Action.PROCEED), c],
        lambda a, b, c: [a, c],
        lambda a, b, c: [b, a, c],
        lambda a, b, c: [a, b],
        lambda a, b, c: [],
    ],
)
def test_a_damaged_chain_does_not_verify_and_its_handoff_abstains(damage):
    chain = ReplayChain()
    for port in (Budget("a"), Budget("b", action=Action.HEDGE), Budget("c")):
        chain.run(port, trip())
    verify_replay_chain(chain.records, chain.head)
    assert hand_off(chain.records, chain.head, "trip", ["a"]) == Handoff(Action.HEDGE, chain.head)
    with pytest.raises(ReplayChainError):
        verify_replay_chain(damage(*chain.records), chain.head)
    assert hand_off(damage(*chain.records), chain.head, "trip", ["a"]).action is Action.ABSTAIN


def test_the_handoff_needs_every_port_on_this_very_subject():
    chain, ports = ReplayChain(), ["identity", "precision"]
    chain.run(PrecisionPort(DEFAULT), turn(e12=0.01))
    subject = chain.run(IdentityPort(DEFAULT), turn(e12=0.02)).subject
    assert hand_off(chain.records, chain.head, subject, ports).action is Action.ABSTAIN
    assert hand_off(chain.records, chain.head, "another", []).action is Action.ABSTAIN
    chain.run(PrecisionPort(DEFAULT), turn(e12=0.02))
    assert hand_off(chain.records, chain.head, subject, ports).action is Action.PROCEED


@pytest.mark.parametrize("axes", [DEFAULT.axes, ((1, 1, 0), (0, 1, 1)), ((1, 2, 3),)])
def test_the_identity_port_accounts_for_its_residual_and_agrees_with_the_gate(axes):
    settings, random = IdentitySettings(axes=axes, orth_tol=1.0), np.random.default_rng(0)
    versors = rotor(random.normal(size=(40, 10)) * np.geomspace(1e-3, 1, 40)[:, None])
    verdicts = [action.admitted for action, _ in walk(versors, settings)]
    records = [ReplayChain().run(IdentityPort(settings), versor) for versor in versors]
    assert set(verdicts) == {True, False}
    assert [record.action is Action.PROCEED for record in records] == verdicts
    assert {record.operator for record in records} == {"pass_through"}


def test_energy_in_other_grades_is_unaccounted():
    record = ReplayChain().run(IdentityPort(IdentitySettings(unclassified_tol=1e-14)), multivector(1, e1=5e-7))
    assert (record.action, record.reasons) == (Action.ABSTAIN, ("unaccounted_residual",))


@pytest.mark.parametrize("port", [IdentityPort, PrecisionPort])
@pytest.mark.parametrize("value", [None, multivector(e5=1), multivector(math.nan)])
def test_a_malformed_versor_is_missing_evidence(port, value):
    record = ReplayChain().run(port(DEFAULT), value)
    assert (record.action, record.reasons) == (Action.ABSTAIN, ("missing_evidence", "malformed_versor"))


def test_the_transport_certificate_measures_the_cast():
    settings, versor = IdentitySettings(axes=((1, 0, 0), (3, 4, 0))), turn(e12=0.3, e14=0.2, e25=0.1)
    found = PrecisionPort(settings).certificate(versor)
    (before, first), (after, second) = (walk([value], settings)[0] for value in (versor, versor.astype(np.float32)))
    assert (found.source_field_digest, found.source_precision, found.target_precision) == (
        before.field_digest,
        "f64",
        "f32",
    )
    assert found.versor_residual_before < 1e-15 < found.versor_residual_after < 1e-6
    assert 0 < abs(after.worst_leakage - before.worst_leakage) <= found.identity_leakage_delta < 1e-6
    assert found.identity_alignment_delta == max(np.abs(np.subtract(after.self_align, before.self_align)))
    assert 0 < abs(second.raw.d_full_path - first.raw.d_full_path) <= found.trajectory_invariant_delta < 1e-6
    assert found.geometry_condition_number == pytest.approx(4)
    assert found == PrecisionPort(settings).certificate(versor.tolist())
    with pytest.raises(MalformedVersorError):
        PrecisionPort(settings).certificate(multivector(2))


@pytest.mark.parametrize(
    ("port", "versor", "action"),
    [
        (PrecisionPort(DEFAULT), turn(e12=0.05, e23=1e-42), Action.PROCEED),
        (PrecisionPort(DEFAULT, tolerance=1e-12), turn(e12=0.05), Action.HEDGE),
        (PrecisionPort(DEFAULT), turn(e45=12), Action.ABSTAIN),
    ],
    ids=["survives", "moves too far", "stops being a versor"],
)
def test_the_precision_port_decides_on_what_the_cast_changes(port, versor, action):
    record = ReplayChain().run(port, versor)
    assert (record.action, record.operator) == (action, "pass_through")
