"""What sessions share and use up: the backstop, and each limit.

Each has one record for each call, which holds the running sums up to that call. What lies within a window is then the
difference between two records, so a count costs two look-ups however many calls there have been.
"""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from msgspec import structs

from turnkeel.actors.clarify.approvals.messages import Authorized
from turnkeel.actors.clarify.rules.limits import exactly, overrun
from turnkeel.actors.clarify.rules.messages import Counted, Released
from turnkeel.actors.clarify.rules.settings import Limit, seconds_in
from turnkeel.actors.clarify.settings import Backstop
from turnkeel.actors.clarify.tools import limits_for
from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Event, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.runtime.journal.chain import ChainEnd
from turnkeel.runtime.journal.shared import beliefs, keyed
from turnkeel.runtime.journal.sql import Sql, storable

TALLY = "Tally"
_MOST = int(sys.float_info.max)
_NOTHING: dict[str, Any] = {"moment": -keyed.EVER, "calls": 0, "total": "0"}


def _tally_key(limit: Limit, session: str, user: str, keys: Mapping[str, str]) -> str:
    owner = keys.get(limit.per, "") if limit.is_keyed else {"session": session, "user": user, "all": ""}[limit.per]
    return keyed.key_of("value" if limit.is_keyed else limit.per, owner, TALLY, storable(limit.name))


def backstop_key(name: str) -> str:
    return keyed.key_of("all", "", "backstop", name)


def _ends(key: str, window: str | None, now: float) -> list[tuple[str, int]]:
    """Where to read the sums: at the last call, and at the last that lies outside the window."""
    outside = -keyed.EVER - 1 if window is None else keyed.micros(now - seconds_in(window))
    return [(key, keyed.EVER), (key, outside)]


def _within(last: Any, outside: Any) -> tuple[int, float]:
    last = last or _NOTHING
    calls, total = last["calls"], _total(last)
    if outside:
        calls, total = calls - outside["calls"], total - _total(outside)
    return calls, float(total if total.numerator < _MOST or total < _MOST else _MOST)


def _total(sums: Any) -> Fraction:
    return Fraction(*map(int, sums["total"].split("/")))


def put_tally(chain: ChainEnd, key: str, moment: int, call: str, calls: int, total: Fraction) -> None:
    keyed.put(chain, TALLY, key, moment, moment=moment, call=call, calls=calls, total=str(total))


def stamp(sql: Sql, settings: Settings, session: str, user: str, call: Proposed) -> Proposed:
    """``call`` with what has been used up so far, and with the user's beliefs for its tool. One statement reads all."""
    backstop, limits = settings.commit and settings.commit.backstop, limits_for(settings, call.tool)
    wanted = [(beliefs.key_for(user, call.tool), keyed.EVER)]
    wanted += _ends(backstop_key(backstop.name), backstop.window, call.at) if backstop else _ends("", None, 0)
    for limit in limits:
        wanted += _ends(_tally_key(limit, session, user, call.keys), limit.window, call.at)
    believed, *sums = keyed.latest_of(sql, wanted)
    (_, drawn), *counts = map(_within, sums[::2], sums[1::2])
    tallies = {limit.name: count for limit, count in zip(limits, counts, strict=True)}
    return structs.replace(call, drawn=drawn, tallies=tallies, recalled=beliefs.in_value(believed))


def take(chain: ChainEnd, settings: Settings, session: str, user: str, events: Sequence[tuple[float, Event]]) -> bool:
    """Count a batch's durable ``events``, each with its time. False, with nothing written, if they no longer fit."""
    before = chain.seq, chain.head
    if all(_count(chain, settings, session, user, at, event) for at, event in events):
        return True
    chain.rewind(*before)
    return False


def _count(chain: ChainEnd, settings: Settings, session: str, user: str, at: float, event: Event) -> bool:
    if not isinstance(event, (Authorized, Counted, Released)):
        return True
    mark = digest(session, event.call)[:16]
    if isinstance(event, Authorized):
        backstop = settings.commit and settings.commit.backstop
        return not (event.draw and backstop) or _draw(chain, backstop, at, mark, event.draw)
    if isinstance(event, Released) and event.draw:
        _give_back(chain, backstop_key(event.backstop), mark, event.proposed, event.draw)
    for limit in (each for each in settings.limits if each.name in event.limits):
        key = _tally_key(limit, session, user, event.keys)
        if isinstance(event, Released):
            _give_back(chain, key, mark, event.proposed, event.exposure)
            continue
        last, outside = keyed.latest_of(chain, _ends(key, limit.window, at))
        if limit.name in event.within and overrun(limit, _within(last, outside), event.exposure):
            return False
        _add(chain, key, last or _NOTHING, at, mark, event.exposure)
    return True


def _draw(chain: ChainEnd, backstop: Backstop, at: float, mark: str, draw: float) -> bool:
    key = backstop_key(backstop.name)
    last, outside = keyed.latest_of(chain, _ends(key, backstop.window, at))
    if fits := draw <= backstop.left_after(_within(last, outside)[1]):
        _add(chain, key, last or _NOTHING, at, mark, draw)
    return fits


def _add(chain: ChainEnd, key: str, last: Any, at: float, mark: str, amount: float) -> None:
    # The sums run in the order of the moments, so a clock that is behind must not put a call before the last.
    moment = max(keyed.micros(at), last["moment"])
    put_tally(chain, key, moment, mark, last["calls"] + 1, _total(last) + exactly(amount))


def _give_back(chain: ChainEnd, key: str, mark: str, proposed: float, amount: float) -> None:
    """Append the sums anew without the call: its own, and all later ones, which are few."""
    query = f"SELECT body FROM journal WHERE {keyed.UNDER} AND step >= ? ORDER BY step, seq"
    since = [json.loads(body) for (body,) in chain(query, (key, keyed.micros(proposed)))]
    # What is appended here has the call's mark too, so that it is given back only once.
    own = [each["moment"] for each in since if each["call"] == mark]
    for moment, sums in {each["moment"]: each for each in since if len(own) == 1 and each["moment"] >= own[0]}.items():
        put_tally(chain, key, moment, mark, sums["calls"] - 1, _total(sums) - exactly(amount))


class Offline:
    """The same counts in memory, from zero, for calls that are judged after the fact."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._chain = keyed.MemoryChain()

    def stamp(self, session: str, user: str, call: Proposed) -> Proposed:
        return stamp(self._chain, self._settings, session, user, call)

    def take(self, session: str, user: str, at: float, events: Iterable[Event]) -> None:
        """Count what has happened, whether or not it fits."""
        happened = [structs.replace(event, within=()) if isinstance(event, Counted) else event for event in events]
        take(self._chain, self._settings, session, user, [(at, event) for event in happened])
