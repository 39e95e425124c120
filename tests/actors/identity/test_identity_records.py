import json
import math
import struct
from fractions import Fraction

import numpy as np
import pytest
from attrs import asdict
from hypothesis import given
from hypothesis import strategies as st

from turnkeel.actors.digest import digest
from turnkeel.actors.identity.admission import failed_conditions
from turnkeel.actors.identity.policy import Thresholds, Violation
from turnkeel.actors.identity.records import VersorStream
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.identity.versors import plain_versor
from turnkeel.kernels import layout, rotor
from turnkeel.scenarios.evals.suite import multivector, turn, walk

ONE = multivector(1)


def test_measurements_match_the_reference(shared_data):
    rows = [json.loads(line) for line in (shared_data / "geometry" / "measurements.jsonl").read_text().splitlines()]
    assert len(rows) == 140
    for row in rows:
        record = asdict(walk([row["versor"]], IdentitySettings(axes=tuple(map(tuple, row["axes"]))))[0][0])
        found = record | record["typed_residual_energy"]
        expected = row["expected"] | row["expected"]["typed_residual_energy"]
        for name in expected.keys() - {"typed_residual_energy"}:
            np.testing.assert_allclose(found[name], expected[name], rtol=0, atol=1e-12, err_msg=row["name"])


def test_every_failed_condition_is_named():
    stream = VersorStream("s", IdentitySettings(boundaries=("b", "a")))
    assert stream.take(turn(e14=2.0), ["b", "a", "c"])[0].refusal_reason.split("; ") == [
        "d_orth>orth_tol",
        "d_stab>epsilon_turn",
        "leakage_rms>gamma_id",
        "max_leakage>tau_max",
        "worst_leakage>tau_max",
        "min_self_alignment<s_min",
        "boundary_breach: a, b",
    ]


def test_nan_passes_no_condition():
    others = {Violation.MALFORMED, Violation.BOUNDARY, Violation.PATH}
    assert set(failed_conditions(np.full(layout.WIDTH, math.nan), Thresholds())) == set(Violation) - others


def test_a_value_at_its_threshold_is_admitted():
    moved = walk([turn(e12=0.3)])[0][0].d_stab
    assert walk([turn(e12=0.3)], IdentitySettings(epsilon_turn=moved))[0][0].admitted
    assert not walk([turn(e12=0.3)], IdentitySettings(epsilon_turn=math.nextafter(moved, 0)))[0][0].admitted


@pytest.mark.parametrize(
    "value",
    [
        None,
        1.0,
        "1" * 32,
        dict.fromkeys(range(32)),
        [],
        [*ONE, 0],
        ["1", *ONE[1:]],
        [True, *ONE[1:]],
        [None, *ONE[1:]],
        [1 + 0j, *ONE[1:]],
        [10**400, *ONE[1:]],
        [math.nan, *ONE[1:]],
        [[x] for x in ONE],
        np.array([ONE]),
        np.array(ONE, dtype=bool),
        np.array(ONE, dtype=object),
    ],
)
def test_what_is_not_32_real_numbers_is_malformed(value):
    action, path = walk([value])[0]
    assert action.refusal_reason.startswith("malformed_versor: ")
    assert (action.lawful_action, action.path_break, path.break_count) == ("none", True, 1)
    assert isinstance(plain_versor(value), str)


@pytest.mark.parametrize(
    "value",
    [tuple(map(int, ONE)), [Fraction(1), *ONE[1:]], turn(e12=0.05, e23=0.01).astype(np.float32), -turn(e12=0.05)],
)
def test_sound_versors_of_any_real_type_are_admitted(value):
    assert walk([value])[0][0].admitted
    assert {type(x) for x in plain_versor(value)} == {float}


@given(
    st.lists(
        st.lists(st.floats(), min_size=32, max_size=32)
        | st.lists(st.floats(-20, 20), min_size=10, max_size=10).map(rotor),
        max_size=8,
    )
)
def test_records_are_strict_json_and_follow_the_verdict(versors):
    for count, (action, path) in enumerate(walk(versors), 1):
        json.dumps([asdict(action), asdict(path)], allow_nan=False)
        assert action.admitted == (action.refusal_reason is None) == (action.lawful_action == "I") != action.path_break
        assert path.composed_turn_count + path.break_count == count == action.turn_id


def floats(*values):
    flat = np.concatenate([np.ravel(value) for value in values])
    return struct.pack(f"<{len(flat)}d", *flat)


def test_the_digests_follow_from_the_printed_records_as_documented():
    versor = turn(e12=0.2, e14=0.1, e35=0.05)
    a, p = walk([turn(e13=0.01), versor])[-1]
    scope = digest(a.trajectory_id, a.pack_content_digest, a.geometry_version, a.gate_version, a.policy_version)
    numbers = floats(
        *(a.A_raw, a.d_orth, a.d_stab, a.leakage, a.leakage_rms, a.max_leakage, a.worst_leakage),
        *(a.self_align, a.min_self_alignment, list(asdict(a.typed_residual_energy).values())),
    )
    assert a.field_digest == digest(floats(versor))
    assert a.record_digest == digest(scope, a.pack_id, a.turn_id, a.field_digest, numbers, a.refusal_reason)
    numbers = floats(
        *(p.A_path_lawful, p.d_stab_path, p.d_full_path, p.peak_d_stab, p.peak_distance, p.max_axis_excursion),
        *asdict(p.raw).values(),
    )
    assert p.chain_id == digest(scope, 0)
    counts = p.composed_turn_count, p.break_count
    assert p.ledger_digest == digest(p.chain_id, numbers, *counts, p.session_admit, p.binding)


def test_the_digests_are_the_same_on_every_machine():
    """If this changes, so must GEOMETRY_VERSION or GATE_VERSION: old journals would no longer replay."""
    skew = IdentitySettings(axes=((1, 0, 0), (3, 4, 0), (0, 3, 4)), encoder="mine")
    versors = [turn(e12=0.02, e23=0.03), turn(e12=0.2, e14=0.1, e35=0.05)]
    found = [walk(versors, settings)[-1] for settings in (IdentitySettings(encoder="mine"), skew)]
    assert digest([(action.record_digest, path.ledger_digest) for action, path in found]) == (
        "c754dcb5d87f7338ae9568fe317baf38a8c509bd874d7fb43b13289f8326a90f"
    )
