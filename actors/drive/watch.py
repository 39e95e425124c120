"""What the drive box makes of the turn loop: each message becomes the names of events, with no content.

A loop is the same call with the same outcome for the third time without progress, which is a new call, a changed result
or a message from the user. A call that fails in the same way counts whatever came in between. A call is charged when it
returns, so one that was stopped is free. ``headway`` gives energy back, so that useful calls use it up only where the
config sets a cost.
"""

from typing import NamedTuple

from attrs import Factory, define, evolve

from turnkeel.actors.bounded import keep
from turnkeel.actors.drive.messages import Rested
from turnkeel.actors.drive.pack import WatchLaw
from turnkeel.actors.drive.repeats import Repetition, attempt_of, kept, same_result
from turnkeel.actors.messages import (
    Action,
    AgentSaid,
    Believed,
    Gap,
    Proposed,
    Returned,
    Settled,
    Status,
    UserSaid,
    Verified,
)
from turnkeel.actors.text.names import guess_irreversible
from turnkeel.actors.text.results import ResultStatus, outcome_of, reads_as_running

MAX_OPEN_CALLS = 256
_HEAD = 200
"""How much of a result is read with a pack's own pattern of failure."""
_REFUSED = "\0refused"
_VERDICTS = {True: "verified", False: "falsified", None: "unverified"}


class SeenCall(NamedTuple):
    events: tuple[str, ...]
    tool: str | None = None
    ran: bool = False
    times: int = 0
    """How often this call has now had this outcome, with no progress in between."""
    polls: int = 0
    """How often in a row it has found a job still running."""


class _Last(NamedTuple):
    """The latest try of a call."""

    result: str
    failed: bool
    stamp: bytes
    times: int
    polls: int
    era: int


_OPENED, _USER_SPOKE, _REPLIED, _RESTED, _KEPT = (
    SeenCall((event,)) for event in ("opened", "user_spoke", "replied", "rested", "kept")
)


@define
class Watch:
    """Remembers the latest calls and their outcomes, to tell a repeat from progress."""

    _open: dict[str, Repetition] = Factory(dict)
    _verdicts: dict[str, str] = Factory(dict)
    _recent: dict[bytes, _Last] = Factory(dict)
    """By call, oldest first."""
    _era: int = 0
    """Goes up whenever the agent learns something: a new call, a changed result, or a word from the user."""
    _spoken: bool = False
    _kept: bool = False

    def copy(self) -> "Watch":
        return evolve(self, open=dict(self._open), verdicts=dict(self._verdicts), recent=dict(self._recent))

    def see(self, message: object, law: WatchLaw) -> SeenCall | None:
        """Take in ``message``. None means that it moves no driver."""
        if isinstance(message, Proposed):
            self._kept = False
            if oldest := keep(self._open, message.call, attempt_of(message), MAX_OPEN_CALLS):
                self._verdicts.pop(oldest, None)
            return None
        if isinstance(message, Returned):
            self._kept = False
            return self._returned(message, law)
        if isinstance(message, AgentSaid):
            self._kept = False
            return None if message.calls else _REPLIED
        if isinstance(message, UserSaid):
            # Rest is the wait for the user, and nothing has waited for their first message.
            seen = _USER_SPOKE if self._spoken else _OPENED
            self._kept, self._spoken = False, True
            self._era += 1
            return seen
        return self._aside(message, law)

    def _aside(self, message: object, law: WatchLaw) -> SeenCall | None:
        if isinstance(message, Settled) and message.enforced is not Action.PROCEED:
            refusal = "held" if message.enforced is Action.HEDGE else "denied"
            times, _ = self._count(self._open.pop(message.call, None), message.tool, _REFUSED, law, failed=False)
            return SeenCall((refusal, *_repeats(times, law)), message.tool, False, times)
        if isinstance(message, Verified) and message.call in self._open:
            self._verdicts[message.call] = _VERDICTS[message.supported]
        elif isinstance(message, Believed) and not message.belief.retracted and not self._kept:
            # The beliefs that one task leaves are one memory, however many slots it had.
            self._kept = True
            return _KEPT
        elif isinstance(message, Rested):
            self._kept = False
            self._recent.clear()
            return _RESTED
        elif isinstance(message, Gap) and message.dropped:
            # The progress may be in what was lost.
            self._recent.clear()
        return None

    def _returned(self, message: Returned, law: WatchLaw) -> SeenCall | None:
        attempt = self._open.pop(message.call, None)
        verdict = self._verdicts.pop(message.call, None)
        status = message.status
        if status is Status.NOT_RUN or not message.call:
            return None
        if status is Status.UNKNOWN:
            return SeenCall(("interrupted",), message.tool, True, 0)
        events: tuple[str, ...]
        if verdict == "falsified":
            events, failed = (verdict,), True
        else:
            # A probe that found the effect outranks a result that only reads like an error.
            failed = status is Status.ERROR or (verdict != "verified" and _reads_as_failure(message, law))
            events = ("failed",) if failed else ("succeeded",)
            if verdict is not None:
                events += (verdict,)
        times, polls = self._count(attempt, message.tool, kept(message.text), law, failed=failed)
        return SeenCall(events + _repeats(times, law) if times > 1 else events, message.tool, True, times, polls)

    def _count(
        self, attempt: Repetition | None, tool: str, result: str, law: WatchLaw, *, failed: bool
    ) -> tuple[int, int]:
        """The call's ``times`` and ``polls``, as in ``SeenCall``."""
        if attempt is None:
            return 0, 0
        recent = self._recent
        last = recent.pop(attempt.key, None)
        times, polls = 1, 0
        if last is None:
            self._era += 1
        else:
            running = not failed and reads_as_running(result)
            # Two payments that differ in their request's id are two payments, if both went through.
            is_new = last.stamp != attempt.stamp and not failed and result != _REFUSED and guess_irreversible(tool)
            if is_new or last.failed != failed or not same_result(last.result, result, noisy=failed or running):
                self._era += 1
            elif running:
                # Waiting is progress, so that the pauses between the polls are no loop either.
                self._era += 1
                polls = (last.polls or 1) + 1
                times = 1 if polls < law.poll_limit else law.loop_after + polls - law.poll_limit
            elif failed or last.era == self._era:
                # The same failure again is no progress, whatever was tried in between.
                times = last.times + 1
        keep(recent, attempt.key, _Last(result, failed, attempt.stamp, times, polls, self._era), law.window)
        return times, polls


def _reads_as_failure(result: Returned, law: WatchLaw) -> bool:
    if law.failure:
        return law.reads_as_failure(result.text, 0, _HEAD) is not None
    return outcome_of(result.text, result.tool) is not ResultStatus.DONE


def _repeats(times: int, law: WatchLaw) -> tuple[str, ...]:
    return ("repeated", "looped") if times >= law.loop_after else ("repeated",) if times > 1 else ()
