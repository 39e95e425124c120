import json
import math
import subprocess
import sys

import numpy as np
import pytest
from attrs import asdict, evolve, fields_dict

from tests.actors.identity.support import certificate_for, certified
from turnkeel.actors.identity.certificate import Certificate
from turnkeel.actors.identity.pack import ManifoldConditioningError, condition_number, unit_axes
from turnkeel.actors.identity.policy import Thresholds
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.settings import Settings
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.errors import ConfigError
from turnkeel.runtime.journal.codec import converter, plain

CERTIFIED = certified(IdentitySettings(), tau_max=0.05)


@pytest.mark.parametrize(
    "axes",
    [(), ((1, 0, 0),) * 4, ((1, 0),), ((1, 0, 0, 0, 0),), ((0, 0, 0),), ((math.nan, 0, 1),), ((math.inf, 0, 1),)],
)
def test_bad_axes_are_refused(axes):
    with pytest.raises(ValueError, match="give"):
        IdentitySettings(axes=axes)


@pytest.mark.parametrize(
    "axes", [((1, 0, 0), (-2, 0, 0)), ((1, 0, 0), (1, 0.006, 0)), ((1, 0, 0), (0, 1, 0), (1, 1, 1e-3))]
)
def test_nearly_dependent_axes_are_refused(axes):
    with pytest.raises(ManifoldConditioningError):
        IdentitySettings(axes=axes)


def test_the_condition_number_is_numpys():
    random = np.random.default_rng(0)
    for count in [1, 2, 3] * 100:
        axes = random.normal(size=3) + random.normal(size=(count, 3)) * 10 ** random.uniform(-2, 1)
        assert condition_number(axes.tolist()) == pytest.approx(np.linalg.cond(axes) ** 2, rel=1e-8)
    assert len(unit_axes([[1, 0, 0], [1, 0.0065, 0]])) == 2


@pytest.mark.parametrize("length", [5e-324, 1e-3, 1e308])
def test_the_length_of_an_axis_does_not_matter(length):
    scaled = IdentitySettings(axes=tuple(tuple(length * x for x in axis) for axis in IdentitySettings().axes))
    assert scaled.pack_content_digest == IdentitySettings().pack_content_digest


@pytest.mark.parametrize("name", fields_dict(Thresholds))
@pytest.mark.parametrize("value", [math.nan, math.inf, -2.0])
def test_a_nonsensical_threshold_is_refused(name, value):
    for kind in (Thresholds, IdentitySettings):
        with pytest.raises(ValueError, match=name):
            kind(**{name: value})


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"calibration": None}, "no calibration certificate"),
        ({"axes": ((1.0, 0.0, 0.0),)}, "another pack"),
        ({"boundaries": ("x",)}, "another pack"),
        ({"encoder": "mine"}, "for the encoder"),
        ({"tau_max": 0.5}, "remove tau_max"),
    ],
)
def test_without_a_matching_certificate_nothing_makes_the_gate_enforce(change, reason):
    identity = evolve(CERTIFIED, **change)
    assert reason in identity.uncalibrated_reason
    assert identity.thresholds.tau_max != 0.05
    settings = Settings(mode=Mode.ENFORCE, identity=evolve(identity, mode=Mode.ENFORCE))
    assert settings.mode_of(Actor.IDENTITY) is settings.mode_of(Actor.LEDGER) is Mode.OBSERVE


@pytest.mark.parametrize("key", ["encoder", "gate_version", "geometry_version"])
def test_a_certificate_of_another_version_does_not_match(key):
    content = asdict(CERTIFIED.calibration, recurse=False) | {key: "older"}
    del content["certificate_digest"]
    assert not IdentitySettings(calibration=Certificate.seal(**content)).calibrated


def test_a_certified_config_survives_the_journal():
    identity = evolve(CERTIFIED, mode=Mode.ENFORCE)
    again = converter.structure(json.loads(json.dumps(plain(identity))), IdentitySettings)
    assert (again, again.calibrated, again.policy_version) == (identity, True, identity.policy_version)


def write_config(folder, certificate, mode="enforce"):
    (folder / "c.json").write_text(json.dumps(certificate))
    (folder / "t.toml").write_text(f'mode = "{mode}"\n[identity]\ncalibration = "c.json"\nmode = "enforce"\n')
    return folder / "t.toml"


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data["thresholds"].update(tau_max=0.9),
        lambda data: data["thresholds"].update(tau_max=math.nan),
        lambda data: data["thresholds"].pop("tau_max"),
        lambda data: data.update(session_length=10**6),
        lambda data: data.update(false_alarm=0.0),
        lambda data: data.update(schema_version="identity_calibration_v1"),
        lambda data: data.update(certificate_digest=""),
        lambda data: data.pop("certificate_digest"),
        lambda data: data.clear(),
    ],
)
def test_an_edited_certificate_is_a_config_error_that_names_it(tmp_path, edit):
    data = asdict(certificate_for(IdentitySettings(), tau_max=0.05))
    assert load_config(write_config(tmp_path, data)).settings.identity.calibrated
    edit(data)
    with pytest.raises(ConfigError, match=r"c\.json"):
        load_config(write_config(tmp_path, data))


def test_asking_to_enforce_under_another_packs_certificate_is_a_config_error(tmp_path):
    other = certificate_for(IdentitySettings(axes=((1, 0, 0),)))
    with pytest.raises(ConfigError, match=r"t\.toml:4.*cannot enforce.*another pack"):
        load_config(write_config(tmp_path, asdict(other)))


def test_checking_a_certificate_loads_no_numpy(tmp_path):
    config = write_config(tmp_path, asdict(CERTIFIED.calibration), mode="off")
    code = (
        "import sys; from turnkeel.runtime.config.loading import load_config;"
        "print(load_config(sys.argv[1]).settings.identity.calibrated, 'numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, config], text=True).split() == ["True", "False"]
