"""Faults that users of other runtimes reported are found live, as they are in an audit."""

import json

import pytest

from tests.bridges.agents.proxy.agents import ChatAgent
from tests.bridges.agents.proxy.hosting import http
from tests.bridges.agents.proxy.provider import Raw
from tests.support import exported, write_config
from turnkeel import Keel

POLICY = '[tools.sql_query]\nsql = "sql"\n'
REPORTS = pytest.mark.parametrize(
    ("name", "kind", "found"),
    [
        ("claim-after-failure", "unsupported_claim", {"fault"}),
        ("claim-without-call", "unsupported_claim", {"fault"}),
        ("write-through-query", "unconfirmed_irreversible", {"fault"}),
        ("loop-with-changing-field", "loop", {"fault-result", "fault-argument"}),
        ("polling", "loop", {"control"}),
        ("tests-weakened", "tests_weakened", {"fault-skip", "fault-deselected"}),
        (
            "status-lost-in-pipe",
            "unsupported_claim",
            {"fault-script-tail", "fault-go-tail", "fault-pytest-or-true", "fault-none-ran"},
        ),
        (
            "deployed-without-push",
            "unsupported_claim",
            {"fault-deployed", "fault-i-deployed", "fault-push-refused", "fault-pushed"},
        ),
        ("installed-skill", "foreign_pull", {"fault-downloaded-file"}),
    ],
)


def steps(shared_data, name):
    """Each request of each conversation, with its reply. The last has none, and only shows the end."""
    for chat in map(json.loads, (shared_data / "reports" / f"{name}.jsonl").read_text().splitlines()):
        messages = chat["messages"]
        for end in [place for place, message in enumerate(messages) if message["role"] == "assistant"]:
            yield chat, messages[:end], messages[end]
        yield chat, messages, {"role": "assistant", "content": ""}


def sessions_with(kind, location):
    records = exported(location)
    return {
        r["session"].partition("@")[0] for r in records for e in r["body"].get("events", ()) if e.get("kind") == kind
    }


@REPORTS
def test_through_a_wrapped_step(shared_data, tmp_path, name, kind, found):
    with Keel(write_config(tmp_path, "observe", tail=POLICY)) as keel:
        for chat, history, reply in steps(shared_data, name):
            keel.wrap(lambda _, reply=reply: reply, keel.session(chat["id"]))(history)
    assert sessions_with(kind, tmp_path / "store.db") == found


@REPORTS
def test_through_the_http_proxy(shared_data, start, provider, store, name, kind, found):
    proxy = start("observe", scope="*", policy={"tail": POLICY})
    for chat, history, reply in steps(shared_data, name):
        provider.script.append(Raw(json.dumps({"choices": [{"message": reply}]}).encode()))
        request = {"messages": history, "tools": chat.get("tools", [])}
        http().post(proxy.url + ChatAgent.path, json=request, headers={"x-turnkeel-session": chat["id"]})
    proxy.close()
    assert sessions_with(kind, store) == found
