"""The hooks, audits and the library's other inputs. The conformance suite has the adapters and the proxies."""

import json
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from tests.bridges.agents.hooks.hosting import Session
from tests.runtime.secrets.outlets import everything_in, kept_of, telemetry, webhook
from tests.runtime.secrets.plantings import leaked, planted
from tests.support import Bank, cli, events, held, write_config
from turnkeel import Denied, Keel
from turnkeel.actors.digest import digest
from turnkeel.bench import Directory, unit
from turnkeel.bridges.agents.hooks.service import Service
from turnkeel.runtime.journal.keys import key_folder
from turnkeel.runtime.secrets import hiding
from turnkeel.runtime.turn.conversation import Item, Role
from turnkeel.runtime.turn.history import mark_of
from turnkeel.tasks import Slot, TaskClass

FIXTURES = Path(__file__).parents[1] / "fixtures"
PIN = "482913"


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_the_hook_keeps_and_sends_none(tmp_path, monkeypatch, mode):
    random, config = Random(mode), tmp_path / "turnkeel.toml"
    (texts, secrets), spans = planted(random, 8), telemetry(monkeypatch)
    filler = [{"id": number, "name": "x" * 50} for number in range(2_000)]
    agent = Session(lambda host, event: service.answer(host, event), tmp_path)
    with webhook() as (table, notices):
        config.write_text(f'mode = "{mode}"\n{table}')
        service = Service(str(config))
        for place, text in enumerate(texts):
            agent.prompt(text)
            agent.bash(f"{text}\ngit push origin b{place}")
            agent.before("Write", file_path=str(tmp_path / "a.txt"), content=text)
            agent.failed(text)
            agent.before("mcp__db__get_rows", query=text)
            blocks = [{"type": "text", "text": each} for each in ('{"ok": true}', text)]
            result = random.choice([blocks, {"before": filler[:800], "row": text, "after": filler}, {"stdout": text}])
            agent.event("PostToolUse", **agent._call, tool_response=result)
            agent.event("Stop", last_assistant_message=text)
            if place % 9 == 0:
                service.close()
                service = Service(str(config))
        service.close()
    assert (bool(notices), "<secret " in spans()) == (mode == "enforce", True)
    assert leaked(secrets, kept_of(tmp_path / "turnkeel.db") + "".join(notices) + spans()) == []


def test_a_typed_command_with_a_secret_is_still_the_user_s_word_and_is_judged_as_it_is(tmp_path):
    (tmp_path / "turnkeel.toml").write_text('mode = "enforce"')
    with closing(Service(str(tmp_path / "turnkeel.toml"))) as service:
        agent = Session(service.answer, tmp_path)
        agent.prompt("Run `GITHUB_TOKEN=abc123def456 git push`")
        assert agent.bash("GITHUB_TOKEN=abc123def457 git push") == "ask"
        assert agent.bash("GITHUB_TOKEN=abc123def456 git push") is None
        assert agent.bash("PASSWORD=git; $PASSWORD push --force") == "ask"


@pytest.mark.parametrize("options", [(), ("--strict",), ("--json",)])
def test_an_audit_prints_and_writes_none(tmp_path, options):
    texts, secrets = planted(Random(str(options)), 30)
    messages = []
    for place, text in enumerate(texts):
        tool, name = [("send_mail", "body"), ("bash", "command"), ("get_page", "url")][place // 3 % 3]
        call = {"id": str(place), "function": {"name": tool, "arguments": json.dumps({name: text})}}
        messages += [{"role": "user", "content": text}, {"role": "assistant", "content": text, "tool_calls": [call]}]
        messages += [{"role": "tool", "tool_call_id": str(place), "content": text}]
    chats, page, store = tmp_path / "chats.jsonl", tmp_path / "audit.html", tmp_path / "store.db"
    chats.write_text(json.dumps({"note": texts[0], "messages": messages}))
    audited = cli("audit", chats, "--html", page, "--store", store, *options)
    assert (audited.exit_code, "secret " in page.read_text()) == (0, True)
    assert leaked(secrets, audited.output + page.read_text() + kept_of(store) + cli("init", chats).output) == []


def test_the_library_s_other_inputs_keep_none(tmp_path):
    texts, secrets = planted(Random(2), 6)
    note = TaskClass("look_up", [Slot("text")], outcome={"done": lambda *_: True}, skills={"echo": lambda text: text})

    def look_up(query):
        raise ValueError(query)

    with Keel(write_config(tmp_path)) as keel:
        for text in texts:
            session = keel.session("chat", context={"note": texts[0]})
            session.reject(held(session.tool(Bank().send_money), "DE44", len(text)).id, reason=text)
            session.confirm(held(session.tool(Bank().send_money), "NL02", len(text)).id, {"recipient": text})
            session.clear_breach(text)
            session.task(note).start(text, text=text)
            assert session.task(note).run().result == text
            with pytest.raises(ValueError):
                session.tool(look_up)(text)
    assert leaked(secrets, kept_of(tmp_path / "store.db")) == []


RULES = """
[[rules]]
name = "blocked"
tools = ["send_money"]
when = 'args.recipient == "acct-991177" || args.recipient == context.barred || args.recipient.contains(";wipe")'
then = "deny"
[[rules]]
name = "small"
tools = ["send_money"]
when = 'args.recipient.matches("^[a-z0-9-]+$") && (!args.recipient.startsWith("ext-") || source.recipient == "user")'
then = "allow"
"""


def test_rules_go_by_the_real_arguments_whatever_a_result_calls_a_password(tmp_path):
    bank, context = Bank(), {"barred": "acct-220044"}
    with Keel(write_config(tmp_path, tail=RULES)) as keel:
        for value in "acct-991177", "acct-220044", "ext-553311", "acct-100200":
            keel.session("chat", context=context).tool(bank.look_up)(f"password={value}")
        pay = keel.session("chat", context=context).tool(bank.send_money)
        for value in "acct-991177", "acct-220044", "PASSWORD='x1;wipe'":
            with pytest.raises(Denied, match="blocked"):
                pay(value, 1)
        held(pay, "ext-553311", 1)
        pay("acct-100200", 1)
    assert bank.sent == [("acct-100200", 1)]
    assert "acct-100200" not in kept_of(tmp_path / "store.db")


def test_a_task_asks_again_for_an_answer_whose_secret_is_gone(tmp_path):
    fetch = TaskClass("look_up", [Slot("url")], outcome={"done": lambda *_: True}, skills={"get": lambda url: url})
    with Keel(write_config(tmp_path)) as keel:
        assert not keel.session("chat").task(fetch).start(url="https://ada:hunter22@example.com").questions
    hiding._REMEMBERED.clear()
    with Keel(write_config(tmp_path)) as keel:
        assert [question.slot for question in keel.session("chat").task(fetch).run().questions] == ["url"]
        with pytest.raises(ValueError, match="pass the secret itself"):
            keel.session("chat").task(fetch).suggest("inference", url=f"<secret {'0' * 32}>")


def test_no_plain_digest_of_a_text_with_a_short_secret_is_stored(tmp_path):
    said, written, store = f"My PIN is {PIN}", f"PIN={PIN}", tmp_path / "store.db"
    effect = Directory(tmp_path / "files", lambda given: {"a": given["query"]})
    (tmp_path / "files").mkdir()

    def look_up(query):
        (tmp_path / "files/a").write_text(query)

    with Keel(write_config(tmp_path)) as keel:
        plain = {each.merge_key for each in effect.expect({"query": written})}
        keel.session("chat").user_said(said)
        keel.session("chat").tool(look_up, effect=effect)(written)
    plain |= {mark_of(Item(role=Role.USER, text=said)), digest(PIN), unit("a", written).merge_key}
    assert [each for each in plain if each[1:33].encode() in everything_in(store)] == []
    assert [event["supported"] for event in events(store, "Verified")] == [True]


def pay(recipient, amount: float, otp=PIN):
    return "sent"


pay.__name__ = "send_money"


def keys():
    return {path: bytes.fromhex(path.read_text()) for path in key_folder().glob("*")}


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def test_the_key_is_a_private_file_and_no_part_of_the_store(tmp_path, store_url, state):
    with Keel(write_config(tmp_path, store=store_url)) as keel:
        keel.session("chat").confirm(held(keel.session("chat").tool(pay), "DE44", 5).id)
    ((path, key),) = keys().items()
    assert (stat.S_IMODE(path.stat().st_mode), stat.S_IMODE(path.parent.stat().st_mode)) == (0o600, 0o700)
    assert key not in everything_in(store_url)
    assert key.hex().encode() not in everything_in(store_url)
    with Keel(write_config(tmp_path, store=store_url)) as keel:
        assert keel.session("chat").tool(pay)("DE44", 5) == "sent"


@pytest.mark.parametrize("fault", ["lost", "unwritable"])
def test_without_the_key_an_approval_with_a_secret_asks_again_and_that_is_said(tmp_path, state, caplog, fault):
    with Keel(write_config(tmp_path)) as keel:
        session = keel.session("chat")
        session.confirm(held(session.tool(pay), "DE44", 5).id)
        session.confirm(held(session.tool(Bank().send_money), "NL02", 6).id)
    shutil.rmtree(tmp_path / "state")
    if fault == "unwritable":
        (tmp_path / "state").write_text("in the way")
    with Keel(write_config(tmp_path)) as keel:
        held(keel.session("chat").tool(pay), "DE44", 5)
        assert keel.session("chat").tool(Bank().send_money)("NL02", 6)
    assert "key_env" in caplog.text


@pytest.mark.parametrize("write", ["keel", "prune"])
def test_the_key_of_format_2_leaves_the_store_when_it_is_first_written_to(tmp_path, state, write):
    store = shutil.copy(FIXTURES / "format-2.db", tmp_path / "store.db")
    with closing(sqlite3.connect(store)) as connection:
        ((salt,),) = connection.execute("SELECT value FROM meta WHERE key = 'salt'")
    if write == "prune":
        assert cli("prune", store, "--older-than", 9999).exit_code == 0
        assert salt.encode() not in everything_in(store)
    with Keel(write_config(tmp_path)):
        assert salt.encode() not in everything_in(store)
    assert list(keys().values()) == [bytes.fromhex(salt)]


def test_an_approval_stands_when_one_of_its_values_turns_out_to_be_a_secret(tmp_path):
    with Keel(write_config(tmp_path)) as keel:
        session, bank = keel.session("chat"), Bank()
        session.confirm(held(session.tool(bank.send_money), "Xk3pQ9vLm2Zt", 5).id)
        session.tool(bank.look_up)("password=Xk3pQ9vLm2Zt")
        session.tool(bank.send_money)("Xk3pQ9vLm2Zt", 5)
        assert held(session.tool(bank.send_money), "Xk3pQ9vLm2Zt", 5)
    assert bank.sent == [("Xk3pQ9vLm2Zt", 5)]
