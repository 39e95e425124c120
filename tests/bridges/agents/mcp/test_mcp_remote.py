"""The official client, through `turnkeel mcp --url`, to a real Streamable HTTP server on loopback."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

from tests.support import assert_sound, cli, events, exported, write_config

SERVER = str(Path(__file__).with_name("notes_server.py"))
HEADER = ["--header", "Authorization: Bearer ${NOTES_TOKEN}"]
INITIALIZE = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


@pytest.fixture(scope="module", params=["events", "json"])
def remote(request, tmp_path_factory):
    """The server's address, and the file in which it notes each deletion."""
    folder = tmp_path_factory.mktemp("remote")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, SERVER, str(folder), str(listener.fileno()), request.param]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as server:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", folder / "deleted"
            server.kill()


def arguments(folder, url, mode="enforce", *more):
    config = write_config(folder, mode)
    config.write_text(config.read_text().replace('scope = ["send_money"]', 'scope = ["*"]'))
    return ["-m", "turnkeel", "mcp", "--config", str(config), "--url", url, *more]


def client(arguments, **options):
    environment = os.environ | {"NOTES_TOKEN": "open-sesame"}
    return Client(StdioServerParameters(command=sys.executable, args=arguments + HEADER, env=environment), **options)


@pytest.mark.slow
@pytest.mark.trio
@pytest.mark.parametrize("era", ["auto", "legacy"])
async def test_one_approval_makes_one_effect(remote, tmp_path, era):
    url, deleted = remote
    deleted.write_text("")
    answers = [ElicitResult(action="accept", content={"approve": approve}) for approve in (True, False)]

    async def ask(context, params):
        return answers.pop(0)

    async with client(arguments(tmp_path, url), mode=era, elicitation_callback=ask) as mcp:
        assert (await mcp.call_tool("read_note", {"name": "a"})).content[0].text == "note a"
        assert (await mcp.read_resource("notes://index")).contents[0].text == "all notes"
        results = [await mcp.call_tool("delete_note", {"name": "é"}) for _ in range(3)]
    assert [result.is_error for result in results] == [False, True, True]
    assert deleted.read_text() == "é 1\n"
    store = tmp_path / "store.db"
    assert [each["authority"] for each in events(store, "Authorized")] == ["approval"]
    assert b"open-sesame" not in store.read_bytes()
    assert_sound(store)


@pytest.mark.slow
@pytest.mark.trio
@pytest.mark.parametrize(("remote", "mode"), [("events", "off"), ("json", "observe")], indirect=["remote"])
async def test_off_and_observe_stop_nothing(remote, tmp_path, mode):
    async with client(arguments(tmp_path, remote[0], mode)) as mcp:
        await mcp.list_tools()
        assert (await mcp.call_tool("delete_note", {"name": "a"})).content[0].text == "deleted a"
    assert mode == "off" or [each["outcome"] for each in exported(tmp_path / "store.db", "Proposed")] == ["ok"]


@pytest.mark.slow
@pytest.mark.parametrize("remote", ["json"], indirect=True)
def test_a_server_that_refuses_or_is_not_there_gives_the_client_an_error(remote, tmp_path):
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": INITIALIZE})
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for url, said in ((remote[0], "--header"), (f"http://127.0.0.1:{unused.getsockname()[1]}", "ConnectError")):
            command = [sys.executable, *arguments(tmp_path, url)]
            result = subprocess.run(command, input=f"{line}\n", capture_output=True, text=True, timeout=120)
            assert "error" in json.loads(result.stdout) and said in result.stdout + result.stderr
            assert result.returncode == 0 and "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ([], "give either"),
        (["--url", "http://127.0.0.1:1", "--", "python"], "give either"),
        (["--url", "example.test/mcp"], "https://example.com/mcp"),
        (["--header", "A: b", "--", "python"], "--url"),
        (["--header", "Bearer hunter2"], "Authorization: Bearer"),
        (["--header", "A: ${NOT_SET_ANYWHERE}"], "NOT_SET_ANYWHERE is not set"),
        (["--context", "[]"], "JSON object"),
    ],
)
def test_bad_options_exit_2(given, said):
    result = cli("mcp", *given)
    assert result.exit_code == 2 and said in result.stderr and "hunter2" not in result.stderr
