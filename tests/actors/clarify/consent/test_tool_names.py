import pytest

from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.clarify.tools import declaration, is_guessed
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.names import guess_irreversible

WRITING = """sendInvoice DeleteBucket git-push crm.contacts.update mcp__github__create_issue get_or_create_user check_in
search_and_replace list_add order_pizza return_parcel transfer_funds update_status bash frobnicate 送金"""
READING = """getInvoice ListBuckets web_search crm.contacts.get mcp__deploy__list_jobs get_update_history order_status
book_search check_stock weather calculator transfer_to_billing_agent HTTPGet"""


@pytest.mark.parametrize("name", WRITING.split() + READING.split())
def test_a_name_in_any_style_is_guessed_by_its_verb(name):
    assert guess_irreversible(name) == (name in WRITING.split())


def test_the_config_beats_a_hint_which_beats_a_guess():
    tools = {
        "a": ToolSettings(irreversible=("x",)),
        "get_b": ToolSettings(always_confirm=True),
        "get_c": ToolSettings(cost=1),
    }
    audit = Settings(guess_tools=True, tools=tools)
    cases = [("a", False), ("get_b", False), ("get_c", None), ("get_d", True), ("get_d", None)]
    assert [declaration(audit, *case) for case in cases] == [("x",), True, False, True, False]
    assert [is_guessed(audit, *case) for case in cases] == [False, False, True, False, True]


def test_nothing_is_guessed_outside_an_audit():
    assert declaration(Settings(), "get_weather") is True
    assert not is_guessed(Settings(), "get_weather")
