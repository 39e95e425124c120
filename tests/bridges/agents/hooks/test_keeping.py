"""An event that a hook acknowledges is in the journal later, once, whatever became of the store or the resident."""

import json
import os
import resource
import signal
import socket
import sqlite3
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager

import pytest

from tests.bridges.agents.hooks.hosting import Session, run, steps
from tests.support import assert_sound, cli, exported
from turnkeel import ConfigError, KeelError, StoreError
from turnkeel.actors.messages import Proposed, Returned, UserSaid
from turnkeel.bridges.agents.hooks import client
from turnkeel.bridges.agents.hooks.service import Service
from turnkeel.bridges.agents.hooks.spool import FileSpool
from turnkeel.runtime.journal import sqlite

MODES = ["observe", "enforce"]


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "turnkeel.toml"
    yield path
    client.stop(str(path))


@pytest.fixture
def store(tmp_path):
    return tmp_path / "turnkeel.db"


@pytest.fixture
def quick_locks(monkeypatch):
    monkeypatch.setattr(sqlite, "_BUSY_SECONDS", 0.05)


@contextmanager
def locked(store):
    with closing(sqlite3.connect(store, isolation_level=None)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def serving(config):
    service = Service(str(config))
    try:
        yield service
    finally:
        service.close()


def turn(agent, word):
    agent.prompt(f"look at {word}")
    assert agent.bash(f"echo {word}") is None
    agent.after(f"saw {word}")


def told(store, agent):
    """What the journal has of ``turn``, in order."""
    messages = [step.message for step in steps(store, agent.id)]
    kept = [each for each in messages if isinstance(each, (UserSaid, Proposed, Returned))]
    return [each.arguments["command"] if isinstance(each, Proposed) else each.text for each in kept]


def turns(*words):
    return [text for word in words for text in (f"look at {word}", f"echo {word}", f"saw {word}")]


@pytest.mark.parametrize("mode", MODES)
def test_what_a_locked_store_missed_reaches_it_in_order_through_several_residents(config, store, mode, quick_locks):
    config.write_text(f'mode = "{mode}"')
    agent = Session(lambda host, event: service.answer(host, event), config.parent)
    with serving(config) as service:
        turn(agent, "one")
    with locked(store):
        with serving(config) as service:
            turn(agent, "two")
            agent.prompt("look at three")
            agent.bash("echo three")
        with serving(config) as service:
            agent.after("saw three")
            agent.prompt("look at four, where API_KEY=hunter2hunter2")
        assert b"hunter2" not in b"".join(path.read_bytes() for path in config.parent.glob("*.spool/*"))
        stopped = cli("hook", "stop", "--config", config)
        assert (stopped.exit_code, "records wait in" in stopped.stderr) == (1, True)
    with serving(config) as service:
        turn(agent, "five")
    journal = told(store, agent)
    assert journal[:9] + journal[10:] == turns("one", "two", "three", "five")
    assert journal[9].startswith("look at four")
    assert {record["outcome"] for record in exported(store, "Proposed")} == {"ok"}
    assert not list(config.parent.glob("*.spool"))
    assert_sound(store)


def test_stopping_stores_what_was_left_and_a_record_that_had_landed_is_not_stored_again(config, store, quick_locks):
    config.write_text('mode = "observe"')
    with serving(config) as service:
        agent = Session(service.answer, config.parent)
        with locked(store):
            turn(agent, "one")
            (file,) = config.parent.glob("*.spool/*")
            spooled = file.read_bytes()
    assert told(store, agent) == turns("one")
    file.parent.mkdir()
    file.write_bytes(spooled + b'["a line that was cut')
    assert cli("hook", "stop", "--config", config).exit_code == 0
    assert (told(store, agent), file.parent.exists()) == (turns("one"), False)


@pytest.mark.parametrize("edit", ["none", "consent", "grant", "settings"])
def test_a_spool_that_was_left_makes_no_call_run(config, store, quick_locks, edit):
    config.write_text('mode = "enforce"')
    agent = Session(lambda host, event: service.answer(host, event), config.parent)
    with serving(config) as service:
        agent.prompt("Hello")
    with locked(store), serving(config) as service:
        agent.prompt("Run `git status`")
    (file,) = config.parent.glob("*.spool/*")
    grant = json.dumps({"turn": 0, "input": {"at": time.time(), "tool": "*"}, "events": []})
    text = file.read_text()
    edits = {
        "none": text,
        "consent": text.replace("git status", "git push --force"),
        "grant": f"{text}{json.dumps([agent.id, 2, 'Granted', time.time(), grant])}\n",
        "settings": text.replace('"enforce"', '"observe"'),
    }
    file.write_text(edits[edit])
    cli("hook", "stop", "--config", config)
    assert bool(list(config.parent.glob("*.spool/*.unreadable"))) == (edit in ("grant", "settings"))
    with serving(config) as service:
        assert agent.bash("git push --force") is not None
        agent.prompt("Run `git push --force`")
        assert agent.bash("git push --force") is None


def test_a_spool_that_cannot_be_read_is_set_aside_and_named(config, store):
    config.write_text('mode = "enforce"')
    (config.parent / "turnkeel.db.spool").mkdir()
    (config.parent / "turnkeel.db.spool/1.jsonl").write_text("no settings\nno record\n")
    with serving(config) as service:
        agent = Session(service.answer, config.parent)
        turn(agent, "one")
    assert told(store, agent) == turns("one")
    assert "1 records wait" in cli("hook", "stop", "--config", config).stderr


def test_without_the_store_an_irreversible_call_is_a_fault_and_the_result_of_an_asked_one_is_kept(
    config, store, quick_locks
):
    config.write_text('mode = "enforce"')
    with serving(config) as service:
        agent, other = Session(service.answer, config.parent), Session(service.answer, config.parent)
        assert agent.bash("git push") == "ask"
        with locked(store):
            agent.after("pushed")
            with pytest.raises(KeelError, match="locked"):
                other.bash("git push")
    assert told(store, agent) == ["git push", "git push", "pushed"]
    assert "Bash was refused" in str(exported(store, "Gap"))
    assert_sound(store)


def test_an_event_that_neither_the_store_nor_the_spool_takes_is_a_fault(config, store, quick_locks):
    config.write_text('mode = "observe"')
    (config.parent / "turnkeel.db.spool").write_text("in the way")
    with serving(config) as service, locked(store), pytest.raises(StoreError, match="neither the store nor"):
        Session(service.answer, config.parent).prompt("hello")


def test_a_running_resident_s_spool_is_left_to_it(config, store, quick_locks):
    config.write_text('mode = "observe"')
    with serving(config) as service, locked(store):
        turn(Session(service.answer, config.parent), "one")
        spool = FileSpool(config.parent / "turnkeel.db.spool")
        spool.drain(None)
        assert spool.waiting() == 5


def resident_of(config):
    """The process that this test's own hook started."""
    for entry in filter(str.isdecimal, os.listdir("/proc")):
        try:
            with open(f"/proc/{entry}/cmdline", "rb") as file:
                if file.read().endswith(b"resident\0" + os.fsencode(config) + b"\0"):
                    return int(entry)
        except OSError:
            continue
    raise LookupError("no resident runs")


class Typist:
    """Sends prompts through the real command, and notes which of them it acknowledged."""

    def __init__(self, config):
        self.config, self.agent, self.sent, self.kept = config, Session(None, config.parent), 0, []

    def say(self, padding=0):
        self.sent += 1
        text = f"prompt {self.sent}" + " word" * padding
        event = self.agent.encoded("UserPromptSubmit", prompt=text)
        done = run(self.config.parent, "hook", "claude-code", "--config", self.config, stdin=event)
        assert bool(done.returncode) == bool(done.stderr)
        self.kept += [] if done.returncode else [text]
        return done.returncode

    def check(self):
        assert run(self.config.parent, "hook", "stop", "--config", self.config).returncode == 0
        journal = Counter(told(self.config.parent / "turnkeel.db", self.agent))
        assert set(journal.values()) == {1}
        assert [text for text in journal if text in self.kept] == self.kept
        assert_sound(self.config.parent / "turnkeel.db")


linux = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it finds and limits a process as Linux does")


@linux
@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
def test_a_resident_that_is_killed_at_any_moment_loses_and_repeats_nothing(config, store, mode):
    config.write_text(f'mode = "{mode}"')
    typist = Typist(config)
    typist.say()
    with locked(store):
        assert (typist.say(), typist.say()) == (0, 0)
        os.kill(resident_of(config), signal.SIGKILL)
        assert typist.say() == 0
    for delay in 0.02, 0.05, 0.1, 0.2:
        killer = threading.Timer(delay, os.kill, (resident_of(config), signal.SIGKILL))
        killer.start()
        while killer.is_alive():
            typist.say(padding=20_000)
        assert typist.say() == 0 or typist.say() == 0
    typist.check()


@linux
@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
def test_on_a_full_disk_an_event_is_kept_or_the_hook_says_that_it_was_not(config, mode):
    config.write_text(f'mode = "{mode}"')
    typist = Typist(config)
    typist.say()
    resident = resident_of(config)
    resource.prlimit(resident, resource.RLIMIT_FSIZE, (40_000, resource.RLIM_INFINITY))
    codes = [typist.say(padding=2_000) for _ in range(6)]
    assert (codes[0], codes[-1]) == (0, client.BLOCK if mode == "enforce" else client.WARN)
    os.kill(resident, signal.SIGKILL)
    typist.check()


def test_an_event_is_not_sent_again_once_a_resident_has_taken_it(config):
    config.write_text('mode = "observe"')
    events = []
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(client.address_of(str(config)))
        listener.listen()

        def die():
            with listener.accept()[0] as connection:
                events.append(b"".join(iter(lambda: connection.recv(999), b"")))
                connection.sendall(client.TAKEN)

        threading.Thread(target=die, daemon=True).start()
        with pytest.raises(ConnectionError, match="died while it had the event"):
            client._exchange("codex", str(config), b"{}")
        os.unlink(listener.getsockname())
    assert len(events) == 1


BROKEN = {
    "": client.BLOCK,
    "# mode = 'off'\n": client.BLOCK,
    "[hook]\napprove = true": client.BLOCK,
    "[drive]\nmode = 'off'": client.BLOCK,
    'mode = "of': client.BLOCK,
    'mode = "enforce"\ntimout = 3': client.BLOCK,
    'mode = "observe"\n[commit]\nmode = "enf': client.BLOCK,
    'mode = "observe"\ntimout = 3': client.WARN,
    '# mode = "enforce"\nmode = "observe"\n[[': client.WARN,
    'mode = "off"\ntimout = 3': 0,
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("text", "code"), BROKEN.items())
def test_a_broken_config_blocks_unless_it_plainly_observes_or_is_off(config, capsys, text, code, encoding):
    config.write_bytes(text.replace("\n", "\r\n").encode(encoding) if text else b"")
    with pytest.raises(ConfigError) as fault:
        Service(str(config))
    event = Session(None, config.parent).encoded("PreToolUse", tool_name="Bash", tool_input={"command": "ls"})
    assert client._fail("claude-code", str(config), event, str(fault.value)) == code
    assert ("turnkeel.toml" in capsys.readouterr().err) == bool(code)


def test_an_empty_config_is_not_taken_for_off(config):
    config.write_bytes(b"")
    event = Session(None, config.parent).encoded("PreToolUse", tool_name="Bash", tool_input={"command": "git push"})
    done = run(config.parent, "hook", "claude-code", "--config", config, stdin=event)
    assert (done.returncode, b"sets no mode" in done.stderr) == (client.BLOCK, True)


@pytest.mark.parametrize(
    ("keep", "days", "kept"), [("", 31, False), ("", 29, True), ("forever", 999, True), ("7d", 8, False)]
)
def test_idle_sessions_expire_and_their_space_is_given_back(config, store, keep, days, kept):
    config.write_text('mode = "observe"' + (f'\n[hook]\nkeep = "{keep}"' if keep else ""))
    with serving(config) as service:
        service._keel._clock = lambda: time.time() - days * 86400
        agent = Session(service.answer, config.parent)
        for _ in range(10):
            agent.prompt("zanzibar " * 10_000)
    before = store.stat().st_size
    with serving(config) as service:
        Session(service.answer, config.parent).prompt("timbuktu")
    assert (b"zanzibar" in store.read_bytes(), store.stat().st_size > before / 4) == (kept, kept)
    assert b"timbuktu" in store.read_bytes()
    assert_sound(store)
