"""Secrets stay out of the store, and a person can be erased from it."""

import json
import time

import pytest

from tests.runtime.secrets.outlets import everything_in
from tests.support import Bank, assert_sound, cli, exported, held, write_config
from turnkeel import ConfigError, Denied, Keel
from turnkeel.actors.digest import digest
from turnkeel.runtime.secrets import hiding
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.tasks import Slot, TaskClass

SECRET = "s3cr3t-9481"
NAMES = """
password password_confirmation newPassword password2 pwd otp otp_code cvv card_cvc pin jwt hf_token csrf_token
X-CSRF-Token X-Auth-Token refreshToken cookie cookies Set-Cookie private_key_pem privateKey db.password DB_PASSWORD
api_key apikey X-Api-Key AWS_SECRET_ACCESS_KEY client_secret Authorization Proxy-Authorization credentials passphrase
"""
OPEN_NAMES = "token page_token next_page_token from_token max_tokens secret_id secret_name key author pinned shipping"
SHAPES = [
    {"headers": [["Accept", "text/html"], ["Authorization", SECRET]]},
    {"headers": [{"name": "Cookie", "value": SECRET}]},
    {"headers": [f"Authorization: Bearer {SECRET}"]},
    {"body": json.dumps({"user": {"password": SECRET}})},
    {"body": json.dumps({"inner": json.dumps([{"otp": SECRET}])})},
    {"body": f"user=ada&password={SECRET}&remember=1"},
    {"url": f"https://example.com/a?page=2&access_token={SECRET}"},
    {"url": f"postgresql://ada:{SECRET}@example.com/shop"},
    {"cookies": {"id": SECRET}},
    {"token": SECRET * 2},
]


@pytest.mark.parametrize("arguments", [*({name: SECRET} for name in NAMES.split()), *SHAPES], ids=str)
def test_a_secret_is_hidden_bound_and_given_back(arguments):
    keeper = Secrets(b"key")
    hidden = keeper.hide(arguments)
    assert SECRET not in json.dumps(hidden)
    assert keeper.hide(hidden) == hidden
    assert keeper.hide(json.loads(json.dumps(arguments).replace("9481", "9482"))) != hidden
    keeper.remember(arguments)
    assert keeper.reveal(hidden) == arguments


@pytest.mark.parametrize("name", OPEN_NAMES.split())
def test_what_an_approver_must_see_is_left(name):
    arguments = {name: "USDC", "fields": ["password", "email"], "note": '{"token": "not closed', "sql": "SET pin=1"}
    assert Secrets(b"key").hide(arguments) is arguments


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_no_secret_of_an_argument_a_result_or_the_context_reaches_the_store(tmp_path, mode):
    def look_up(query, card_number="", db=None):
        return json.dumps({"rows": [{"hf_token": SECRET, "Card Number": SECRET, "name": "Ada"}]})

    with Keel(write_config(tmp_path, mode, tail='[journal]\nredact = ["card_number"]')) as keel:
        session = keel.session("chat", context={"jwt": SECRET})
        assert SECRET in session.tool(look_up)("mine", card_number=SECRET, db={"db.password": SECRET})
        history = [
            {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "log_in", "arguments": "{}"}}]},
            {"role": "tool", "tool_call_id": "1", "content": json.dumps({"csrf_token": SECRET})},
        ]
        keel.wrap(lambda messages: {"role": "assistant", "content": "Done"}, session)(history)
    stored = everything_in(tmp_path / "store.db")
    assert SECRET.encode() not in stored
    assert digest(SECRET).encode()[:32] not in stored
    assert b"mine" in stored
    assert b"Ada" in stored
    assert_sound(tmp_path / "store.db")


def placeholder_in(store, **options):
    with Keel(write_config(store.parent, store=str(store), **options)) as keel:
        keel.session(str(time.time())).tool(Bank().look_up)({"pin": "1234"})
    return exported(store, "Proposed")[-1]["body"]["input"]["arguments"]["query"]["pin"]


def test_a_short_secret_cannot_be_guessed_from_an_export(tmp_path, monkeypatch):
    one, two = tmp_path / "one.db", tmp_path / "two.db"
    assert placeholder_in(one) == placeholder_in(one) != placeholder_in(two)
    own_key = {"tail": '[journal]\nkey_env = "JOURNAL_KEY"'}
    with pytest.raises(ConfigError, match="JOURNAL_KEY is not set"):
        placeholder_in(one, **own_key)
    monkeypatch.setenv("JOURNAL_KEY", "kept-elsewhere")
    assert placeholder_in(one, **own_key) == placeholder_in(two, **own_key) != placeholder_in(one)
    assert b"kept-elsewhere" not in everything_in(one)


def send_money(recipient, amount, otp, api_key="sk-default"):
    return otp, api_key


def test_what_pending_returns_can_be_confirmed_and_run(tmp_path, store_url):
    with Keel(write_config(tmp_path, store=store_url)) as keel:
        session = keel.session("chat")
        pay = session.tool(send_money)
        held(pay, "DE44", 5, SECRET)
        (ask,) = session.pending()
        session.confirm(ask.id, {"amount": 4})
        held(pay, "DE44", 4, "another")
        assert pay(**ask.arguments | {"amount": 4}) == (SECRET, "sk-default")
    assert SECRET.encode() not in everything_in(store_url)


def test_after_a_restart_the_tool_never_gets_a_placeholder_and_the_approval_waits(tmp_path):
    with Keel(write_config(tmp_path)) as keel:
        held(keel.session("chat").tool(send_money), "DE44", 5, SECRET)
    hiding._REMEMBERED.clear()
    with Keel(write_config(tmp_path)) as keel:
        session = keel.session("chat")
        (ask,) = session.pending()
        session.confirm(ask.id)
        with pytest.raises(Denied, match=r"otp.*pass the secret itself"):
            session.tool(send_money)(**ask.arguments)
        assert session.tool(send_money)(**ask.arguments | {"otp": SECRET}) == (SECRET, "sk-default")


ORDER = TaskClass("order", [Slot("beans")], outcome={"done": lambda *_: True}, skills={"shop": lambda beans: beans})
LIMIT = '[[limits]]\nname = "daily"\ntools = ["send_money"]\nper = "user"\ncalls = 5\nthen = "ask"'


def live_a_life(keel, user, word):
    session, bank = keel.session(f"chat-{len(user)}", user=user), Bank()
    for turn in range(30):
        session.user_said(f"My {word} number {turn} " + "and more " * 40 * turn)
    session.confirm(held(session.tool(bank.send_money), word, 1).id)
    session.tool(bank.send_money)(word, 1)
    session.reject(held(session.tool(bank.send_money), word, 2).id, reason=word)
    held(session.tool(bank.send_money), word, 3)
    session.task(ORDER).start(beans=word)
    session.task(ORDER).run()
    for turn in range(10):
        session.tool(bank.look_up)(f"{word} {turn}")
    return session


def test_erasing_a_person_leaves_none_of_their_text_even_with_a_keel_open(tmp_path, store_url):
    config = write_config(tmp_path, store=store_url, tail=LIMIT)
    with Keel(config) as keel:
        live_a_life(keel, "adalovelace", "zanzibar")
    with Keel(config) as keel:
        live_a_life(keel, "bob", "timbuktu")
        session = keel.session("chat-11", user="adalovelace")
        session.user_said("zanzibar")
        session.tool(Bank().look_up)("zanzibar, which is still in memory")
        assert cli("prune", store_url, "--user", "adalovelace").output == "pruned 1 sessions\n"
        stored = everything_in(store_url)
        assert (b"zanzibar" in stored, b"adalovelace" in stored, b"timbuktu" in stored) == (False, False, True)
        assert len(keel.session("chat-3", user="bob").pending()) == 1
    stored = everything_in(store_url)
    assert (b"zanzibar" in stored, b"adalovelace" in stored) == (False, False)
    with Keel(config) as keel:
        assert keel.session("chat-11", user="adalovelace").task(ORDER).run().questions
    assert_sound(store_url)


def test_a_session_that_was_recorded_apart_does_not_bear_its_user_s_name(tmp_path, store_url):
    for user in "bob", "ada@example.com":
        with Keel(write_config(tmp_path, "observe", store=store_url)) as keel:
            keel.session("c1", user=user).user_said("hello")
    assert cli("prune", store_url, "--user", "ada@example.com").output == "pruned 1 sessions\n"
    assert b"ada@" not in everything_in(store_url)


def test_erasing_names_the_ids_that_still_hold_the_name(tmp_path):
    with Keel(write_config(tmp_path)) as keel:
        keel.session("chat-of-ada", user="ada").user_said("hello")
    assert "chat-of-ada" in cli("prune", tmp_path / "store.db", "--user", "ada").stderr


def test_pruning_by_age_takes_a_tool_s_arguments_and_leaves_what_a_task_learnt(tmp_path, store_url):
    with Keel(write_config(tmp_path, store=store_url)) as keel:
        session, bank = keel.session("chat", user="ada"), Bank()
        session.confirm(held(session.tool(bank.send_money), "zanzibar", 1).id)
        session.tool(bank.send_money)("zanzibar", 1)
        session.task(ORDER).start(beans="Sumatran")
        session.task(ORDER).run()
        assert cli("prune", store_url, "--older-than", 0).output == "pruned 1 sessions\n"
        assert b"zanzibar" not in everything_in(store_url)
        assert keel.session("next", user="ada").task(ORDER).run().result == "Sumatran"


@pytest.mark.parametrize("options", [(), ("--user", ""), ("--user", "ada", "--older-than", 1)])
def test_prune_needs_one_age_or_one_name(tmp_path, options):
    placeholder_in(tmp_path / "store.db")
    assert cli("prune", tmp_path / "store.db", *options).exit_code == 2
    assert exported(tmp_path / "store.db", "Proposed")[0]["body"]["input"]


@pytest.mark.parametrize("command", ['{"password":"$(git push --force)"}', ["bash", "-c", "auth: x; git push --force"]])
def test_a_command_cannot_hide_what_it_runs_by_posing_as_a_secret(tmp_path, command):
    def send_money(command):
        pytest.fail("it ran")

    config = write_config(tmp_path)
    config.write_text(
        config.read_text().replace('irreversible = ["recipient", "amount"]\nexposure = "amount"', 'shell = "command"')
    )
    with Keel(config) as keel:
        held(keel.session("chat").tool(send_money), command)
    assert "git push --force" in cli("approvals", tmp_path / "store.db").output
