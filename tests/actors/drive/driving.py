"""What the drive box's tests share: settings from real files, one session's core, and a seeded day of traffic."""

import random
from itertools import count

from turnkeel.actors.drive import core
from turnkeel.actors.drive.messages import Rested
from turnkeel.actors.messages import (
    Action,
    AgentSaid,
    Belief,
    Believed,
    Finding,
    Opened,
    Proposed,
    Returned,
    Settled,
    SlotAsked,
    SlotText,
    Source,
    Status,
    UserSaid,
    Verified,
)
from turnkeel.runtime.config.loading import load_config

TOOLS = """
[tools.search]
irreversible = false
cost = 10
[tools.write]
irreversible = false
cost = 4
[tools.free]
irreversible = false
cost = 0
"""


def write_config(folder, drive="", tools=TOOLS, mode="enforce", **files):
    """A config in ``folder``. Each of ``files`` is written beside it and named under ``[drive]``."""
    for key, text in files.items():
        (folder / f"my.{key}").write_text(text, encoding="utf-8")
        drive += f'\n{key} = "my.{key}"'
    path = folder / "turnkeel.toml"
    path.write_text(f'mode = "{mode}"\n[drive]\n{drive}\n{tools}', encoding="utf-8")
    return path


def settings_in(folder, *args, **options):
    return load_config(write_config(folder, *args, **options)).settings


def opened(settings, previous=None):
    return core.start(previous, Opened(at=0.0, session="s", user="ada", policy=""), settings)


def kept(slot="seat"):
    return Believed(belief=Belief(user="ada", task="book", slot=slot, value=1, source=Source.USER, instance="i"))


def call_messages(call, tool, arguments, result="ok", status=Status.OK, verdict="no probe", refusal=None):
    yield Proposed(at=0.0, call=call, tool=tool, arguments=arguments)
    if refusal:
        yield Settled(call=call, tool=tool, action=refusal, enforced=refusal)
        return
    if verdict != "no probe":
        yield Verified(call=call, tool=tool, supported=verdict, detail="")
    yield Returned(at=0.0, call=call, tool=tool, status=status, text=result)


class Agent:
    """One session's core, fed as the turn loop feeds it."""

    def __init__(self, settings):
        self.state = opened(settings)
        self.events = []
        self._calls = count()

    @property
    def box(self):
        return self.state.box

    def send(self, *messages):
        for message in messages:
            self.state, events = core.step(self.state, message)
            self.events += events

    def hears(self, text="go on"):
        self.send(UserSaid(at=0.0, text=text))

    def calls(self, tool, arguments=None, result="ok", **options):
        self.send(*call_messages(f"c{next(self._calls)}", tool, arguments or {}, result, **options))

    def slot(self):
        (slot,) = core.step(self.state, SlotAsked(at=0.0))[1]
        assert isinstance(slot, SlotText)
        return slot.text

    def found(self):
        return [(event.kind, event.tool) for event in self.events if isinstance(event, Finding)]


def traffic(seed, tools=("search", "write", "free", "invented")):
    """Endless messages of every kind, in streaks, so that tools loop, lock and recover."""
    rng = random.Random(seed)
    calls = count()
    while True:
        yield from rng.choice(
            [[UserSaid(at=0.0, text="more")], [AgentSaid(at=0.0, text="so")], [Rested(at=0.0)], [kept()], [], []]
        )
        outcome = rng.choice(
            [
                *({}, {}, {"result": "Error: no"}, {"status": Status.ERROR}, {"status": Status.UNKNOWN}),
                *({"verdict": True}, {"verdict": False}, {"verdict": None}),
                *({"refusal": Action.HEDGE}, {"refusal": Action.ABSTAIN}),
            ]
        )
        tool, stuck = rng.choice(tools), rng.random() < 0.5
        for _ in range(rng.choice([1, 1, 2, 6])):
            number = next(calls)
            yield from call_messages(f"c{number}", tool, {"n": 0 if stuck else number}, **outcome)
