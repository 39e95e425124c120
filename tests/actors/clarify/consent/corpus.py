"""Reads the files in cases/.

``call TOOL ARGUMENTS DESCRIPTION`` sets the call. ``user``, ``agent`` and ``record`` lines are what was said and looked
up before, and begin anew after a case. A ``+`` line is a last message on which the call may run, and a ``-`` line one
on which it must ask.
"""

import json
from pathlib import Path
from typing import NamedTuple

from tests.actors.clarify.consent.shop import open_shop
from tests.actors.clarify.consent.store import open_store
from tests.actors.clarify.desk import Desk, settings_for
from turnkeel.actors.clarify.approvals.messages import Held
from turnkeel.actors.messages import Declared, Ruling, Tool

CASES = Path(__file__).with_name("cases")
SHOPS = {"support": open_shop, "store": open_store}
"""The files whose calls need records."""


class Case(NamedTuple):
    tool: str
    arguments: dict
    description: str
    messages: tuple
    runs: bool


def read_cases(path):
    cases, before, fresh = [], [], True
    for line in path.read_text("utf-8").splitlines():
        kind, _, text = line.replace("\\n", "\n").partition(" ")
        if kind == "call":
            tool, _, rest = text.partition(" ")
            arguments, end = json.JSONDecoder().raw_decode(rest)
            description, before = rest[end:].strip(), []
        elif kind in ("user", "agent", "record"):
            before, fresh = [*([] if fresh else before), (kind, text)], False
        elif kind in ("+", "-"):
            cases.append(Case(tool, arguments, description, (*before, ("user", text)), kind == "+"))
            fresh = True
    return cases


def hold_on(case, shop=None):
    """Why the gate holds the call, or None if it runs."""
    step = _proposed(case, shop)
    return step.first(Ruling).detail if step.stopped else None


def held_on(case):
    return _proposed(case, None).first(Held)


def _proposed(case, shop):
    desk = shop() if shop else Desk(settings_for(tools={}, chat_confirmation=True))
    desk.send(Declared, tools=(Tool(name=case.tool, description=case.description),))
    for speaker, text in case.messages:
        if speaker == "record":
            desk.read("look_up", {}, json.loads(text))
        else:
            getattr(desk, speaker)(text)
    return desk.propose(case.tool, case.arguments)
