"""Conversations and commands that the tests of audit, init and the report share."""

import json
import sys

from attrs import evolve
from click.testing import CliRunner
from msgspec import structs

from tests.support import ROOT
from turnkeel.actors.messages import Finding
from turnkeel.bridges.review.folding import AuditFold
from turnkeel.cli import main

TUTORIAL = ROOT / "examples" / "tutorial"
SAMPLE = TUTORIAL / "chats.jsonl"
TURNKEEL = [sys.executable, "-c", "from turnkeel.cli import main; main()"]
IBAN = "LT601010012345678901"


def turnkeel(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def records(*arguments, **options):
    result = turnkeel("audit", *arguments, "--json", **options)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def chat(id, said, *calls, reply="Done."):
    """``calls`` are (tool, arguments, result), one to a turn."""
    messages = [{"role": "user", "content": said}]
    for tool, arguments, result in calls:
        call = {"id": "c", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": "c", "content": result})
    return {"id": id, "messages": [*messages, {"role": "assistant", "content": reply}]}


def write(path, chats):
    path.write_text("".join(json.dumps(each) + "\n" for each in chats))
    return path


def samples(count):
    """The tutorial's conversations over and over, each with an id of its own."""
    chats = [json.loads(line) for line in SAMPLE.read_text().splitlines()]
    return [{**chats[n % len(chats)], "id": f"{chats[n % len(chats)]['id']}-{n}"} for n in range(count)]


def talk(id, *parts):
    """Strings are said by the user and the agent in turn, and a (tool, arguments, result) is a call."""
    messages = []
    for part in parts:
        if isinstance(part, tuple):
            messages += chat("", "", part)["messages"][1:3]
        else:
            agents_turn = messages and messages[-1]["role"] != "assistant"
            messages.append({"role": "assistant" if agents_turn else "user", "content": part})
    return {"id": id, "messages": messages}


def listed(page):
    return page.locator("#rows strong").all_inner_texts()


def exported_marks(page, folder):
    with page.expect_download() as download:
        page.get_by_role("button", name="Export the marks").click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def with_consent(monkeypatch):
    """Conversations in whose audit a deletion's consent is unclear, and a wipe's is left out, as in an old record."""

    def labelled(event):
        if isinstance(event, Finding) and event.kind == "unconfirmed_irreversible":
            return structs.replace(event, consent="unclear" if event.tool == "delete_draft" else None)
        return event

    def steps(*arguments, folded=AuditFold.steps, **options):
        return [evolve(step, events=list(map(labelled, step.events))) for step in folded(*arguments, **options)]

    monkeypatch.setattr(AuditFold, "steps", steps)
    deletions, wipe = [("delete_draft", {"id": n}, "ok") for n in range(3)], ("wipe_disk", {"id": 9}, "ok")
    calls = {"unclear": deletions, "both": [deletions[0], wipe], "none": [wipe]}
    return [chat(id, "Hello", *made) for id, made in calls.items()]
