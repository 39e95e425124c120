import json

import pytest

from tests.bridges.review.report.chats import turnkeel
from tests.rules.shop import Shop, config_with, limit, rule
from turnkeel import Keel

RULES = (
    rule(name="small", tools=["refund"], when='args.amount < 50 && source.card == "record"', then="allow")
    + rule(name="large", tools=["refund"], when="args.amount > 500", then="ask", role="boss")
    + rule(name="frozen", when='flagged || "frozen" in context')
    + '[approvers.sam]\nroles = ["boss"]\n'
)
ON_FILE = ["--result", "get_orders", '{"card": "visa_4412"}']


def explained(config, tool, arguments, *options):
    result = turnkeel("explain", tool, json.dumps(arguments), "--config", config, "--json", *options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("tool", "amount", "options", "verdict", "rules", "why"),
    [
        ("refund", 20, ON_FILE, "allow", ["small"], "forced under the rule 'small'"),
        ("refund", 20, [], "ask", [], "needs confirmation"),
        ("refund", 70, ["--said", "Refund 70 to visa_4412"], "allow", [], "states this very call"),
        ("refund", 900, ["--said", "Refund 900 to visa_4412"], "ask", ["large"], "role boss"),
        ("refund", 9000, [], "deny", [], "the call needs 9000"),
        ("get_orders", 1, ["--flagged"], "deny", ["frozen"], "denies"),
        ("get_orders", 1, [], "allow", [], "reversible"),
        ("get_orders", 1, ["--context", '{"frozen": true}'], "deny", ["frozen"], "denies"),
    ],
)
def test_the_verdict_and_why(tmp_path, tool, amount, options, verdict, rules, why):
    config = config_with(tmp_path, RULES, gap_policy="ask", mode="observe")
    account = explained(config, tool, {"card": "visa_4412", "amount": amount}, *options)
    assert (account["verdict"], account["rules"]) == (verdict, rules)
    assert why in account["why"]
    assert list(tmp_path.iterdir()) == [config]


def test_limits_stand_as_they_do_in_the_store_and_are_not_used_up(tmp_path):
    config = config_with(tmp_path, limit(calls=1))
    with Keel(config) as keel:
        keel.session("s", user="ada").tool(Shop().refund)("card-1", 5)
    verdicts = [explained(config, "refund", {"amount": 5}, "--user", user)["verdict"] for user in ("ada", "bob", "bob")]
    assert verdicts == ["deny", "allow", "allow"]


def test_a_command_is_judged_by_what_would_be_lost(tmp_path, monkeypatch):
    config = config_with(tmp_path, '[tools.sh]\nshell = "command"', gap_policy="ask")
    monkeypatch.chdir(tmp_path)
    assert explained(config, "sh", {"command": "git log"})["verdict"] == "allow"
    account = explained(config, "sh", {"command": "echo > turnkeel.toml"})
    assert (account["verdict"], "alters_system" in account["effects"]) == ("ask", True)


def test_the_text_names_a_rule_that_failed_and_cannot_drive_the_terminal(tmp_path):
    config = config_with(tmp_path, RULES, gap_policy="ask")
    out = turnkeel("explain", "refund", '{"amount": 5, "\\u001b[2J\\nallow": 1}', "--config", config, "--all").stdout
    assert out.startswith("ask: refund is held for a person\n")
    assert "the rule 'small' fails on this call (there is no 'card')" in out
    assert "the rule 'large' did not decide" in out
    assert ("\x1b" in out, "\nallow" in out) == (False, False)


@pytest.mark.parametrize("arguments", ["{amount: 5}", "[]", '{"a": 1, "a": 2}', '{"a": NaN}'])
def test_arguments_that_are_not_one_object_are_bad_input(tmp_path, arguments):
    result = turnkeel("explain", "refund", arguments, "--config", config_with(tmp_path, ""))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "ARGUMENTS_JSON" in result.stderr
