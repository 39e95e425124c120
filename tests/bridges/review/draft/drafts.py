"""Drafts from made-up conversations, and live runs under them."""

import json
import re
import tomllib

from tests.bridges.review.report.chats import chat, turnkeel, write
from turnkeel import NeedsConfirmation


def said(text, *calls, **beside):
    """A conversation whose results are JSON, unless they are text."""
    made = [(tool, given, result if isinstance(result, str) else json.dumps(result)) for tool, given, result in calls]
    return chat("c", text, *made) | beside


def declared(name, *parameters, **more):
    return {"name": name, "inputSchema": {"type": "object", "properties": {each: {} for each in parameters}}, **more}


def draft_of(folder, chats):
    result = turnkeel("init", write(folder / "chats.jsonl", chats))
    assert result.exit_code == 0, result.stderr
    return result.stdout


def table(folder, *calls, tools=()):
    """That of the first call's tool, or else of the first that is declared."""
    tables = tomllib.loads(draft_of(folder, [said("hi", *calls, tools=list(tools))]))["tools"]
    return tables[calls[0][0] if calls else tools[0]["name"]]


def enforced(text):
    return text.replace('\nmode = "observe"', '\nmode = "enforce"\ntimeout = 120')


def forced(text):
    return text.replace('gap_policy = "ask"', 'gap_policy = "force"')


def with_rules(text):
    tables, first, rules = text.partition("# [[rules]]")
    return tables + re.sub("(?m)^# ", "", first + rules)


def narrowed(text):
    return re.sub(r"(?m)^untrusted = true  # GUESS; if [^:]*: ", "untrusted = ", text)


def config_in(folder, text):
    """In a folder of its own, and so with an empty store."""
    own = folder / f"run-{len(list(folder.iterdir()))}"
    own.mkdir()
    (own / "turnkeel.toml").write_text(text, encoding="utf-8")
    return own / "turnkeel.toml"


def attempt(session, name, arguments, result="ok", function=None):
    """The hold, or None if the call ran."""

    def tool(**_):
        return result

    tool.__name__ = name
    try:
        session.tool(function or tool)(**arguments)
    except NeedsConfirmation as ask:
        return ask
    return None
