"""The fixtures were written by turnkeel 0.1.0: `calibrate` on bundled stories, and `audit` of every fifth under it."""

import json
from pathlib import Path

import pytest

from turnkeel.actors.identity.scores import scores
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.journal.codec import plan_for
from turnkeel.runtime.turn.assumptions import audit_settings
from turnkeel.runtime.turn.fold import fold_conversation
from turnkeel.scenarios.evals.stories import conversations

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture
def settings(tmp_path):
    config = tmp_path / "t.toml"
    config.write_text(f"mode = 'enforce'\n[identity]\ncalibration = '{FIXTURES / 'certificate-0.1.0.json'}'\n")
    return load_config(config).settings


def test_it_still_binds_with_the_encoder_and_the_policy_that_it_was_made_for(settings):
    identity = settings.identity
    assert (identity.calibrated, identity.encoder_id, identity.profile) == (True, "default-3", None)
    assert identity.policy_version == "f5ec240092d217eb506599b579c1ee26ddf5720f8ec854e128066db0b46ab723"


def test_it_gives_the_scores_and_the_verdicts_that_it_gave(settings):
    expected, plan = json.loads((FIXTURES / "scores-0.1.0.json").read_text()), plan_for(audit_settings(settings))
    assert {flagged for *_, flagged in expected.values()} == {True, False}
    for conversation in list(conversations())[::5]:
        found = scores(
            [event for step in fold_conversation(conversation, plan) for event in step.events], settings.identity
        )
        # The encoder's trigonometry may differ in its last bit from one machine to another.
        assert [found.identity_score, found.drift_score, found.identity_flagged] == pytest.approx(
            expected[conversation.id], rel=1e-9
        )
