"""The fixtures were written by `turnkeel calibrate` of earlier releases. Never write them again."""

import json
import shutil
from pathlib import Path

import pytest

from tests.bridges.review.report.chats import SAMPLE, turnkeel
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.errors import ConfigError

FIXTURES = Path(__file__).with_name("fixtures")
AGAIN = "run `turnkeel calibrate` again"
OLD = {"certificate-0.1.0.json": "default", "certificate-2.json": "default", "certificate-2-own.json": "mine"}


@pytest.fixture(params=OLD)
def config(request, tmp_path):
    shutil.copy(FIXTURES / request.param, tmp_path / "c.json")
    (tmp_path / "t.toml").write_text(
        f"mode = 'observe'\n[identity]\ncalibration = 'c.json'\nencoder = '{OLD[request.param]}'\n"
    )
    return tmp_path / "t.toml"


def test_it_opens_and_binds_nothing(config):
    identity = load_config(config).settings.identity
    assert identity.calibration.conversations == json.loads(config.with_name("c.json").read_text())["conversations"]
    assert (identity.calibrated, identity.profile) == (False, None)
    assert AGAIN in identity.uncalibrated_reason


def test_a_gate_that_is_told_to_enforce_does_not_start(config):
    config.write_text(config.read_text() + "mode = 'enforce'\n")
    with pytest.raises(ConfigError, match=AGAIN):
        load_config(config)


def test_nor_does_one_that_inherits_enforce_where_calls_run_unasked(config):
    config.write_text(config.read_text().replace("observe", "enforce"))
    assert not load_config(config).settings.identity.calibrated
    commit = "[commit]\ngap_policy = 'ask'\nscope = ['*']\nbackstop = { name = 'b', capacity = 9 }\n"
    config.write_text(config.read_text() + commit + "[[rules]]\nname = 'any'\ntools = ['pay']\nthen = 'allow'\n")
    with pytest.raises(ConfigError, match=AGAIN):
        load_config(config)


def test_an_audit_asks_for_a_new_one_and_calibrate_replaces_it(tmp_path):
    old = shutil.copy(FIXTURES / "certificate-2.json", tmp_path / "c.json")
    result = turnkeel("audit", SAMPLE, "--calibration", old)
    assert (result.exit_code, AGAIN in result.stderr) == (2, True)
    (config := tmp_path / "t.toml").write_text("mode = 'enforce'\n[identity]\ncalibration = 'c.json'\n")
    assert turnkeel("calibrate", SAMPLE, "--config", config, "--false-alarm", 0.5, "--out", old).exit_code == 0
    assert load_config(config).settings.identity.calibrated
