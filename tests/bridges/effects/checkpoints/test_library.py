"""Checkpoints round a program's own tools. Their commands really run, in a scratch folder."""

import asyncio
import os
import time

import pytest
import trio

from tests.bridges.effects.checkpoints.working import tree
from tests.support import cli, events, held
from turnkeel import ConfigError, Keel
from turnkeel.runtime.config.lengths import bytes_in

CONFIG = """
mode = "enforce"
commit = {{ gap_policy = "{gap}", scope = ["*"], backstop = {{ name = "reserve", capacity = {capacity} }} }}
tools.shell.shell = "command"
tools.cleaner.irreversible = false
[undo]
"""


@pytest.fixture
def config(repo, monkeypatch):
    """In the workspace, with its store beside it, as a program that takes the defaults has it."""
    monkeypatch.chdir(repo.project)
    (repo.project / "turnkeel.toml").write_text(CONFIG.format(gap="ask", capacity=9))
    return repo.project / "turnkeel.toml"


def shell_in(repo):
    def shell(command):
        return repo.run(command)

    return shell


def test_a_shell_tool_is_judged_by_the_checkpoint_and_undo_needs_no_options(repo, config):
    with Keel(config) as keel:
        shell = keel.session("s").tool(shell_in(repo))
        shell("echo 'echo x > out.txt' > make.sh; sh make.sh")
        assert shell("rm out.txt") == ""
        assert "a copy is kept" in held(shell, "rm notes.txt").detail
        assert "To bring it back" in shell("echo 'rm notes.txt' > tidy.sh; sh tidy.sh")
        assert [each.kind for each in keel.session("s").findings()][-1] == "files_lost"
    done = cli("undo")
    assert done.exit_code == 0 and "restored  notes.txt" in done.output and "turnkeel.db" not in done.output


def test_a_forced_call_that_its_checkpoint_covers_draws_on_no_other_backstop(repo, config):
    config.write_text(CONFIG.format(gap="force", capacity=0))
    with Keel(config) as keel:
        shell = keel.session("s").tool(shell_in(repo))
        shell("rm notes.txt")
        with pytest.raises(Exception, match="has 0 left"):
            shell("rm -rf .git")
    assert [each["draw"] for each in events(repo.project / "turnkeel.db", "Authorized")] == [0]


def test_a_result_that_is_no_text_is_left_as_it_is_and_an_error_carries_the_notice(repo, config):
    def cleaner(name, fails=False):
        os.remove(name)
        return 1 / 0 if fails else {"removed": name}

    with Keel(config) as keel:
        tool = keel.session("s").tool(cleaner)
        assert tool("notes.txt") == {"removed": "notes.txt"}
        with pytest.raises(ZeroDivisionError) as caught:
            tool(".env", True)
    assert ".env" in caught.value.__notes__[0]


@pytest.mark.parametrize("loop", [trio, asyncio], ids=["trio", "asyncio"])
def test_a_call_that_is_cancelled_half_way_can_be_undone(repo, config, loop):
    async def cleaner():
        os.remove("notes.txt")
        await loop.sleep(60)

    async def main():
        async with Keel(config) as keel:
            tool = keel.session("s").tool(cleaner)
            if loop is trio:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(tool)
                    await gone()
                    nursery.cancel_scope.cancel()
            else:
                task = asyncio.create_task(tool())
                await gone()
                task.cancel()

    async def gone():
        deadline = time.monotonic() + 60
        while os.path.exists("notes.txt") and time.monotonic() < deadline:
            await loop.sleep(0.01)

    trio.run(main) if loop is trio else asyncio.run(main())
    assert cli("undo").exit_code == 0 and os.path.exists("notes.txt")


def test_the_calls_of_a_wrapped_step_are_compared_when_their_results_come(repo, config):
    call = {"id": "1", "type": "function", "function": {"name": "cleaner", "arguments": "{}"}}
    replies = iter([{"role": "assistant", "tool_calls": [call]}, {"role": "assistant", "content": "Done"}])
    messages = [{"role": "user", "content": "Tidy up"}]
    with Keel(config) as keel:
        step = keel.wrap(lambda _: next(replies), session := keel.session("s"))
        messages.append(step(messages))
        os.remove("notes.txt")
        step([*messages, {"role": "tool", "tool_call_id": "1", "content": "ok"}])
        assert "files_lost" in [each.kind for each in session.findings()]
    assert cli("undo").exit_code == 0 and os.path.exists("notes.txt")


def test_two_keels_share_one_store_of_copies(repo, config):
    before = tree(repo.project / "data")
    with Keel(config) as one, Keel(config) as other:
        tools = [keel.session(str(number)).tool(shell_in(repo)) for number, keel in enumerate((one, other))]
        for number in range(6):
            tools[number % 2](f"echo {number} >> data/1.csv; echo x > data/{number}.new")
        assert tools[0]("rm data/0.new") == "" and held(tools[0], "rm data/1.new")
    assert cli("undo", "--since", cli("undo", "--list").output.split()[0]).exit_code == 0
    assert tree(repo.project / "data") == before


@pytest.mark.parametrize(
    ("tail", "problem"),
    [
        ('max_file = "100"', "toml:7.*is no size"),
        ("max_store = 5", "toml:7.*a string in quotes"),
        ('keep = "a while"', "is no length of time"),
        ('ignore = "*.iso"', "a list in"),
        ("ignored = []", "ignore"),
        ('[commands]\nworkspace = "nowhere"', "there is no folder"),
    ],
)
def test_a_bad_table_is_refused_with_the_fix(config, tail, problem):
    config.write_text(CONFIG.format(gap="ask", capacity=9) + tail)
    with pytest.raises(ConfigError, match=problem), Keel(config):
        pass


def test_sizes_as_people_write_them():
    sizes = {"100MB": 10**8, "100 mb": 10**8, "5G": 5 * 10**9, "1.5GiB": 3 * 2**29, " 64kB ": 64_000, "900 B": 900}
    assert {text: bytes_in(text) for text in sizes} == sizes
