"""One session of the commit gate alone, folded with no event loop."""

import json
from itertools import count

from attrs import evolve

from turnkeel.actors.clarify.approvals.messages import Decided, Held
from turnkeel.actors.clarify.messages import CommitAudited
from turnkeel.actors.clarify.settings import Backstop, CommitSettings, GapPolicy, ToolSettings
from turnkeel.actors.messages import AgentSaid, Opened, Proposed, Returned, Ruling, Settled, Status, UserSaid
from turnkeel.actors.modes import Mode, Switch
from turnkeel.actors.settings import Settings
from turnkeel.runtime.turn.fold import Fold
from turnkeel.runtime.turn.loop import Step
from turnkeel.runtime.turn.plan import Plan

CONTEXT = CommitSettings(gap_policy=GapPolicy.ASK, scope=("*",), backstop=Backstop(name="reserve", capacity=1000.0))
PAY = ToolSettings(irreversible=("recipient", "amount"), exposure="amount")


def settings_for(mode=Mode.ENFORCE, tools=None, **context):
    base = Settings()
    return Settings(
        mode=mode,
        identity=evolve(base.identity, mode=Mode.OFF),
        drive=evolve(base.drive, mode=Mode.OFF),
        bench=Switch(mode=Mode.OFF),
        commit=evolve(CONTEXT, **context),
        tools={"pay": PAY} if tools is None else tools,
    )


class Desk:
    def __init__(self, settings=None, session="s", user="ada", inferred=False):
        self.now = 1000.0
        self._opened = Opened(at=0.0, session=session, user=user, policy="", inferred=inferred)
        self._calls = count()
        self.fold = Fold(None)
        self.configure(settings or settings_for())

    def configure(self, settings):
        self.fold.plan = Plan(settings, "")
        return self.fold.apply(self._opened)

    def send(self, kind, **fields):
        return self.fold.apply(kind(at=self.now, **fields))

    def user(self, text):
        return self.send(UserSaid, text=text)

    def agent(self, text):
        return self.send(AgentSaid, text=text)

    def propose(self, tool, arguments, **fields):
        return self.send(Proposed, call=f"c{next(self._calls)}", tool=tool, arguments=arguments, **fields)

    def again(self, tool, arguments, outcome):
        """A call from a journal that is folded again, which says that it had this ``outcome``."""
        call = Proposed(at=self.now, call=f"c{next(self._calls)}", tool=tool, arguments=arguments)
        recorded = Step(call, [Settled(call=call.call, tool=tool, action=outcome, enforced=outcome)], {})
        return self.fold.repeat(recorded, keep_outcome=True)

    def finish(self, step, text="done", status=Status.OK):
        return self.send(Returned, call=step.message.call, tool=step.message.tool, status=status, text=text)

    def call(self, tool, arguments, **fields):
        step = self.propose(tool, arguments, **fields)
        if not step.stopped:
            self.finish(step)
        return step

    def pay(self, recipient="ACC-111", amount=10, **fields):
        return self.call("pay", {"recipient": recipient, "amount": amount}, **fields)

    def read(self, tool, arguments, record):
        self.finish(self.propose(tool, arguments, hint=False), json.dumps(record))

    def decide(self, step, confirm=True, arguments=None):
        return self.send(Decided, request=step.first(Held).request, confirm=confirm, arguments=arguments)


def reasons(step):
    return set(step.first(Ruling).reasons)


def authority(step):
    return step.first(CommitAudited).authority
