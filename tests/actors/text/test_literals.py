from decimal import Decimal

import pytest

from turnkeel.actors.text.actions import action_of
from turnkeel.actors.text.literals import literals_in


@pytest.mark.parametrize(
    ("text", "number", "units"),
    [
        ("1,250.50", Decimal("1250.5"), set()),
        ("$5 CAD", 5, {"cad"}),
        ("20€", 20, {"eur"}),
        ("500mg", 500, {"mg"}),
        ("6 months", 6, {"month"}),
        ("1.000", None, set()),
        ("3 million", None, set()),
        ("$5 yen", None, set()),
    ],
)
def test_a_number_has_one_reading_or_none(text, number, units):
    (token,) = literals_in(f"pay {text} now")
    assert (token.shape, token.number, token.units) == ("number", number, units)


@pytest.mark.parametrize("text", ["19:30", "7:30 pm", "7:30PM"])
def test_a_time_of_day_however_it_is_written(text):
    assert [token.clock for token in literals_in(f"at {text}.")] == [19 * 60 + 30]


@pytest.mark.parametrize(
    ("tool", "description", "fits", "misfits"),
    [
        ("send_money", "", "wire", "email"),
        ("send_invoice", "Send an invoice for an amount.", "invoice", "pay"),
        ("issue_refund", "", "reimburse", "charge"),
        ("mcp__shop__order_cancel", "", "cancel", "buy"),
        ("frobnicate", "Permanently deletes a widget.", "remove", "create"),
        ("delete_branch", "Close and delete a branch.", "drop", "close"),
    ],
)
def test_a_tools_verbs_come_from_its_name_and_description(tool, description, fits, misfits):
    assert action_of(tool, description).verbs & {fits, misfits} == {fits}
