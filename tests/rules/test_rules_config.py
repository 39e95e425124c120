"""A rule that cannot stand is an error, and a setting that does nothing is said aloud."""

import pytest

from tests.bridges.review.report.chats import chat, turnkeel, write
from tests.rules.shop import Shop, config_with, limit, rule
from turnkeel import ConfigError, Keel
from turnkeel.runtime.config.coverage import idle
from turnkeel.runtime.config.loading import load_config

SLIPS = [
    ("[tools.refnud]\nalways_confirm = true", "[tools.refnud]"),
    ('[tools."refunds_*"]\nalways_confirm = true', "[tools.refunds_*]"),
    (rule(tools=["Refund"]), "'Refund' in the rule 'check'"),
    (limit(tools=["refunds"], calls=1), "'refunds' in the limit 'cap'"),
]


@pytest.mark.parametrize(
    ("tail", "line", "fix"),
    [
        (rule(when="true") + rule(name="second", when="args.amount >"), 'when = "args.amount >"', "'second'"),
        (rule(when="amount > 5"), "when =", "args.amount"),
        (rule(when=" "), "when =", "remove the key"),
        (rule(then="block"), "then =", '"allow", "ask", "deny"'),
        (rule(tools="refund"), "tools =", "a list"),
        (rule(tools=[]), "tools =", "remove the key"),
        (rule(role="supervisor"), "role =", 'then = "ask"'),
        (rule(name="cap") + limit(calls=1).replace("name", "name "), "name  =", "a name of its own"),
        (limit(), "[[limits]]", "calls, total or both"),
        (limit(calls=-1), "calls =", "0 or more"),
        (limit(calls=1, window="a day"), "window =", '"24h"'),
        (limit(calls=1, per="customer"), "per =", '"user"'),
        (limit(total=5, tools=["get_orders"]), "total =", 'exposure = "amount"'),
    ],
)
def test_a_bad_rule_or_limit_is_an_error_with_its_line_and_its_fix(tmp_path, tail, line, fix):
    config = config_with(tmp_path, tail)
    number = next(n for n, text in enumerate(config.read_text().splitlines(), 1) if text.startswith(line))
    with pytest.raises(ConfigError) as error:
        Keel(config)
    assert error.value.where.startswith(f"{config}:{number}: ")
    assert fix in error.value.problem


@pytest.mark.parametrize(("tail", "named"), SLIPS)
def test_audit_and_explain_name_a_slip_and_the_nearest_tool(tmp_path, tail, named):
    config = config_with(tmp_path, tail)
    config.write_text(config.read_text().replace('[tools.refund]\nexposure = "amount"', ""))
    chats = write(tmp_path / "c.jsonl", [chat("c", "hi", ("refund", {"amount": 1}, "ok"), ("get_orders", {}, "ok"))])
    for command in ("audit", chats), ("explain", "refund", "{}"):
        [warning] = [line for line in turnkeel(*command, "--config", config).stderr.splitlines() if "warning" in line]
        assert named in warning
        assert warning.endswith("the nearest name is 'refund'")


def test_a_live_keel_logs_a_slip_at_once_and_the_rest_when_it_closes(tmp_path, caplog):
    with Keel(config_with(tmp_path, rule(tools=["refnud"]))) as keel:
        keel.session("s").tool(Shop().refund)("card-1", 5)
        assert ("'refnud' in the rule" in caplog.text, "[tools.get_*]" in caplog.text) == (True, False)
    assert (caplog.text.count("refnud"), caplog.text.count("[tools.get_*]")) == (1, 1)
    assert "[tools.refund]" not in caplog.text


@pytest.mark.parametrize(
    ("mode", "tail", "warning"),
    [
        ("enforce", rule(then="ask", role="boss"), "nobody in [approvers] has the role 'boss'"),
        ("enforce", rule(when="flagged"), "no calibration"),
        ("observe", '[tools.wipe]\nmode = "enforce"', "can only lag"),
        ("enforce", "[tools.credit]\n" + limit(tools=["refund", "credit"], total=5), "credit has no exposure"),
    ],
)
def test_a_setting_with_no_effect_is_a_warning(tmp_path, mode, tail, warning):
    assert not list(idle(load_config(config_with(tmp_path, "", mode=mode)).settings))
    [said] = idle(load_config(config_with(tmp_path, tail, mode=mode)).settings)
    assert warning in said
