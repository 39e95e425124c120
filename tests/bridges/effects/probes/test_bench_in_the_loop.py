"""The bench behind a wrapped tool, on real files."""

import asyncio
import re

import pytest
import trio

from tests.support import ROOT
from turnkeel import Denied, Falsified, Keel
from turnkeel.actors.bench.messages import Observed
from turnkeel.actors.messages import Believed, Finding
from turnkeel.bench import Directory
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.replay import first_mismatch, recorded_sessions

LIES = {
    "writes nothing": ({}, "missing file:a.txt"),
    "writes the wrong bytes": ({"a.txt": "24"}, "changed file:a.txt"),
    "also touches a second file": ({"a.txt": "42", "b.txt": "oops"}, "changed file:b.txt"),
}


@pytest.fixture
def config(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "b.txt").write_text("private words")
    path = tmp_path / "turnkeel.toml"
    path.write_text('mode = "enforce"\n[tools.save]\nirreversible = false\n')
    return path


def saver(session, config, files):
    root = config.with_name("out")

    def save(path, text="42"):
        for name, content in files.items():
            (root / name).write_text(content)
        return "done"

    return session.tool(save, effect=Directory(root, lambda a: {a["path"]: a["text"]}))


def journal(config):
    """The one session's records, which must replay without the files."""
    config.with_name("out").rename(config.with_name("gone"))
    with open_store(config.with_name("turnkeel.db")) as store:
        (session,) = recorded_sessions(store)
        assert first_mismatch(store, session) is None
    return session


def kinds(session):
    return [finding.kind for step in session.steps for finding in step.all(Finding)]


def in_sync(config, files):
    with Keel(config) as keel:
        return saver(keel.session("s"), config, files)("a.txt")


async def in_async(config, files, to_thread):
    async with Keel(config) as keel:
        return await to_thread(saver(keel.session("s"), config, files), "a.txt")


HOSTS = {
    "sync": in_sync,
    "asyncio": lambda *given: asyncio.run(in_async(*given, asyncio.to_thread)),
    "trio": lambda *given: trio.run(in_async, *given, trio.to_thread.run_sync),
}


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("lie", LIES)
def test_a_tool_that_says_done_and_did_otherwise_is_falsified(config, lie, host):
    files, detail = LIES[lie]
    with pytest.raises(Falsified, match="FALSIFIED") as raised:
        HOSTS[host](config, files)
    assert (raised.value.detail, raised.value.result) == (detail, "done")
    session = journal(config)
    assert kinds(session) == ["falsified"]
    assert not any(step.all(Believed) for step in session.steps if isinstance(step.message, Observed))


@pytest.mark.parametrize("host", HOSTS)
def test_an_honest_tool_passes(config, host):
    assert HOSTS[host](config, {"a.txt": "42"}) == "done"
    session = journal(config)
    assert kinds(session) == []
    assert not any("private words" in row.body for row in session.rows)


def test_the_agent_hears_of_it_through_the_drive_box(config):
    with Keel(config) as keel:
        session = keel.session("s")
        save = saver(session, config, {})
        before = session.input_slot()
        with pytest.raises(Falsified):
            save("a.txt")
        assert "Go and look" in session.input_slot()
        assert "Go and look" not in before


def test_observe_records_and_does_not_raise(config):
    with Keel(config, mode="observe") as keel:
        save = saver(keel.session("s"), config, {})
        assert (save("a.txt"), save("../outside.txt")) == ("done", "done")
    assert kinds(journal(config)) == ["falsified", "missing_evidence"]


def test_under_enforce_a_call_that_cannot_be_checked_does_not_run(config):
    with Keel(config) as keel, pytest.raises(Denied, match="not inside the watched folder"):
        saver(keel.session("s"), config, {"ran.txt": ""})("../outside.txt")
    assert not (config.with_name("out") / "ran.txt").exists()


def test_a_large_tree_leaves_small_records_that_replay(config):
    for number in range(1000):
        (config.with_name("out") / f"{number}.txt").touch()
    with pytest.raises(Falsified, match=r"changed file:b\.txt$"):
        in_sync(config, LIES["also touches a second file"][0])
    rows = [row for row in journal(config).rows if row.kind in ("Expected", "Observed")]
    assert len(rows) == 2
    assert sum(len(row.body) for row in rows) < 1500


def test_the_manual_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs" / "how-to" / "claims.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), {})
    assert capsys.readouterr().out == "".join(re.findall(r"```text\n(.*?)```", page, re.S))
