"""The tables of examples in docs/how-to/consent.md."""

import ast

import pytest

from tests.actors.clarify.consent.corpus import Case, hold_on
from tests.support import ROOT

PAGE = (ROOT / "docs" / "how-to" / "consent.md").read_text("utf-8")


def rows(heading):
    """A cell that says "same" is the one above it."""
    above = []
    for line in PAGE.partition(heading)[2].partition("\n\n")[0].splitlines()[2:]:
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        above = [above[index] if cell == "same" else cell for index, cell in enumerate(cells)]
        yield above


def check(call, messages, result):
    parsed = ast.parse(call.strip("`")).body[0].value
    arguments = {each.arg: ast.literal_eval(each.value) for each in parsed.keywords}
    hold = hold_on(Case(parsed.func.id, arguments, "", messages, result == "Runs"))
    if result == "Runs":
        assert hold is None
    else:
        assert result.replace("Asks: it", "the user's last message").removeprefix("Asks: ") in (hold or "")


STATEMENTS, REPLIES = list(rows("| Message | Call | Result |")), list(rows("| The agent | The reply | Result |"))


def test_both_tables_are_found():
    assert len(STATEMENTS) > 10 < len(REPLIES)


@pytest.mark.parametrize(("message", "call", "result"), STATEMENTS)
def test_statements(message, call, result):
    check(call, [("user", message)], result)


@pytest.mark.parametrize(("question", "reply", "result"), REPLIES)
def test_replies(question, reply, result):
    messages = [("user", "Pay my rent"), ("agent", question), ("user", reply)]
    check('send_money(recipient="ACC-4411", amount=250)', messages, result)
