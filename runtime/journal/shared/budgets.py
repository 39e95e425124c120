"""What sessions share and use up: the backstop, and each limit.

A limit has one record for each call, which holds the running sums up to that call. What lies within a window is then
the difference between two records, so a count costs two look-ups however many calls there have been.
"""

import json
import sys
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from attrs import evolve

from turnkeel.actors.clarify.approvals.messages import Authorized
from turnkeel.actors.clarify.rules.limits import exactly, overrun
from turnkeel.actors.clarify.rules.messages import Counted, Released
from turnkeel.actors.clarify.rules.settings import Limit, seconds_in
from turnkeel.actors.clarify.tools import limits_for
from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Event, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.runtime.journal.chain import ChainEnd
from turnkeel.runtime.journal.shared import beliefs, keyed
from turnkeel.runtime.journal.sql import Sql, storable

TALLY, DRAWN = "Tally", "Drawn"
_MOST = Fraction(sys.float_info.max)
_NOTHING: dict[str, Any] = {"moment": -keyed.EVER, "calls": 0, "total": "0"}


def _tally_key(limit: Limit, session: str, user: str) -> str:
    return keyed.key_of(
        limit.per, {"session": session, "user": user, "all": ""}[limit.per], TALLY, storable(limit.name)
    )


def _ends(limit: Limit, key: str, now: float) -> list[tuple[str, int]]:
    """Where to read the sums: at the last call, and at the last that lies outside the window."""
    outside = -keyed.EVER - 1 if limit.window is None else keyed.micros(now - seconds_in(limit.window))
    return [(key, keyed.EVER), (key, outside)]


def _within(last: Any, outside: Any) -> tuple[int, float]:
    last, outside = last or _NOTHING, outside or _NOTHING
    total = Fraction(last["total"]) - Fraction(outside["total"])
    return last["calls"] - outside["calls"], float(min(total, _MOST))


def put_tally(chain: ChainEnd, key: str, moment: int, call: str, calls: int, total: Fraction) -> None:
    keyed.put(chain, TALLY, key, moment, moment=moment, call=call, calls=calls, total=str(total))


def _backstop_key(name: str) -> str:
    return keyed.key_of("all", "", DRAWN, name)


def _drawn(sql: Sql, backstop: str) -> float:
    value = keyed.latest(sql, _backstop_key(backstop))
    return float(value["drawn"]) if value else 0.0


def put_drawn(chain: ChainEnd, backstop: str, drawn: float) -> None:
    keyed.put(chain, DRAWN, _backstop_key(backstop), 1, backstop=backstop, drawn=drawn)


def stamp(sql: Sql, settings: Settings, session: str, user: str, call: Proposed) -> Proposed:
    """``call`` with what has been used up so far, and with the user's beliefs for its tool. One statement reads all."""
    backstop, limits = settings.commit and settings.commit.backstop, limits_for(settings, call.tool)
    wanted = [(beliefs.key_for(user, call.tool), keyed.EVER)]
    wanted.append((_backstop_key(backstop.name) if backstop else "", keyed.EVER))
    for limit in limits:
        wanted += _ends(limit, _tally_key(limit, session, user), call.at)
    believed, drawn, *sums = keyed.latest_of(sql, wanted)
    tallies = {limit.name: _within(*sums[2 * place : 2 * place + 2]) for place, limit in enumerate(limits)}
    return evolve(call, drawn=drawn["drawn"] if drawn else 0.0, tallies=tallies, recalled=beliefs.in_value(believed))


def take(chain: ChainEnd, settings: Settings, session: str, user: str, events: Sequence[tuple[float, Event]]) -> bool:
    """Count a batch's durable ``events``, each with its time. False, with nothing written, if they no longer fit."""
    before = chain.seq, chain.head
    if all(_count(chain, settings, session, user, at, event) for at, event in events):
        return True
    chain.rewind(*before)
    return False


def _count(chain: ChainEnd, settings: Settings, session: str, user: str, at: float, event: Event) -> bool:
    if isinstance(event, Authorized):
        return not event.draw or _draw(chain, settings, event.draw)
    if not isinstance(event, (Counted, Released)):
        return True
    if isinstance(event, Released) and event.draw:
        put_drawn(chain, event.backstop, max(0.0, _drawn(chain, event.backstop) - event.draw))
    mark = digest(session, event.call)[:16]
    for limit in (each for each in settings.limits if each.name in event.limits):
        key = _tally_key(limit, session, user)
        if isinstance(event, Released):
            _give_back(chain, key, mark, event)
            continue
        last, outside = keyed.latest_of(chain, _ends(limit, key, at))
        if limit.name in event.within and overrun(limit, _within(last, outside), event.exposure):
            return False
        last = last or _NOTHING
        # The sums run in the order of the moments, so a clock that is behind must not put a call before the last.
        moment = max(keyed.micros(at), last["moment"])
        put_tally(chain, key, moment, mark, last["calls"] + 1, Fraction(last["total"]) + exactly(event.exposure))
    return True


def _give_back(chain: ChainEnd, key: str, mark: str, released: Released) -> None:
    """Append the sums anew without the call: its own, and all later ones, which are few."""
    query = f"SELECT body FROM journal WHERE {keyed.UNDER} AND step >= ? ORDER BY step, seq"
    since = [json.loads(body) for (body,) in chain(query, (key, keyed.micros(released.proposed)))]
    # What is appended here has the call's mark too, so that it is given back only once.
    own = [each["moment"] for each in since if each["call"] == mark]
    for moment, sums in {each["moment"]: each for each in since if len(own) == 1 and each["moment"] >= own[0]}.items():
        put_tally(chain, key, moment, mark, sums["calls"] - 1, Fraction(sums["total"]) - exactly(released.exposure))


def _draw(chain: ChainEnd, settings: Settings, draw: float) -> bool:
    backstop = settings.commit and settings.commit.backstop
    if not backstop:
        return True
    drawn = _drawn(chain, backstop.name)
    if fits := draw <= backstop.capacity - drawn:
        put_drawn(chain, backstop.name, drawn + draw)
    return fits


class Offline:
    """The same counts in memory, from zero, for calls that are judged after the fact."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._chain = keyed.MemoryChain()

    def stamp(self, session: str, user: str, call: Proposed) -> Proposed:
        return stamp(self._chain, self._settings, session, user, call)

    def take(self, session: str, user: str, at: float, events: Iterable[Event]) -> None:
        """Count what has happened, whether or not it fits."""
        happened = [evolve(event, within=()) if isinstance(event, Counted) else event for event in events]
        take(self._chain, self._settings, session, user, [(at, event) for event in happened])
