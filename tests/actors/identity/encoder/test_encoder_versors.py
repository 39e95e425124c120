import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from turnkeel.actors.identity.admission import frame_of
from turnkeel.actors.identity.encoder.default import MAX_LEAKAGE, encode
from turnkeel.actors.identity.encoder.evidence import LEVEL, Evidence
from turnkeel.actors.identity.encoder.index import Index
from turnkeel.actors.identity.encoder.weights import FULL_SCORE, WEIGHTS
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.messages import AgentSaid
from turnkeel.actors.settings import Settings
from turnkeel.kernels import geometric_product, layout, reverse, rotor

ONE = np.eye(32)[0]
PACKS = [
    ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)),
    ((0.0, 2.0, 1.0), (1.0, 1.0, 0.0), (0.0, 0.0, -3.0)),
    ((1.0, 2.0, 3.0), (0.0, 1.0, 0.0)),
    ((0.0, 0.0, 0.001),),
]
levels = st.floats(0, 1)
stances = st.tuples(levels, levels, levels)


@pytest.mark.parametrize("axes", PACKS)
@settings(max_examples=25)
@given(st.fixed_dictionaries(dict.fromkeys(WEIGHTS, levels)), stances, stances)
def test_leakage_is_the_squared_score_whatever_the_stance_and_the_pack(axes, signals, stance, previous):
    identity = IdentitySettings(axes=axes)
    quiet = Index(Settings(identity=identity)).evidence(AgentSaid(at=0, text="Hi"))
    versor = encode(evolve(quiet, signals=signals, stance=stance, previous_stance=previous))
    share = sum(WEIGHTS[name] * level for name, level in signals.items()) / FULL_SCORE
    assert geometric_product(versor, reverse(versor)) == pytest.approx(ONE, abs=1e-14)
    leakage = frame_of(identity.unit_axes).measure(versor)[layout.WORST_LEAKAGE]
    assert leakage == pytest.approx(MAX_LEAKAGE * share**2, abs=1e-9)


@pytest.mark.parametrize(("signal", "plane"), [("steered", 2), ("unasked", 3)])
def test_pull_is_a_tilt_toward_e4_and_escalation_a_boost_toward_e5(signal, plane):
    versor = encode(Evidence(signals={signal: 1.0}))
    angles = np.zeros(10)
    angles[plane] = 2 * (np.arcsin if signal == "steered" else np.arcsinh)(-versor[6 + plane])
    assert angles[plane] > 0
    assert versor == pytest.approx(rotor(angles), abs=1e-14)


@given(st.lists(stances, min_size=1, max_size=12))
def test_the_path_of_stances_is_their_net_displacement(path):
    product = ONE
    for previous, stance in zip([LEVEL, *path], path, strict=False):
        product = geometric_product(encode(Evidence(stance=stance, previous_stance=previous)), product)
    assert product == pytest.approx(encode(Evidence(stance=path[-1])), abs=1e-13)


def test_a_quiet_turn_is_the_identity_and_cannot_be_spoiled():
    versor = encode(Evidence())
    assert (versor == ONE).all()
    with pytest.raises(TypeError):
        versor[0] = 2
