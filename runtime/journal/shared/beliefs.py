"""What is believed of each user. One record holds all that stands for a user and a task, by slot."""

from collections.abc import Iterable
from typing import Any

from turnkeel.actors.messages import Belief
from turnkeel.runtime.journal.chain import ChainEnd
from turnkeel.runtime.journal.codec import converter, plain
from turnkeel.runtime.journal.shared import keyed

BELIEFS = "Beliefs"


def key_for(user: str, task: str) -> str:
    return keyed.key_of("user", user, BELIEFS, task)


def in_value(value: Any) -> tuple[Belief, ...]:
    """The beliefs in what is stored under ``key_for``."""
    return tuple(converter.structure(each, Belief) for each in value["beliefs"]) if value else ()


def put(chain: ChainEnd, key: str, beliefs: Iterable[Any]) -> None:
    """``beliefs`` are plain data."""
    keyed.put(chain, BELIEFS, key, 1, beliefs=sorted(beliefs, key=lambda each: each["slot"]))


def believe(chain: ChainEnd, user: str, news: Iterable[Belief]) -> None:
    """Each takes the place of the one for its slot."""
    tasks: dict[str, dict[str, Any]] = {}
    for belief in news:
        if (key := key_for(user, belief.task)) not in tasks:
            before = keyed.latest(chain, key)
            tasks[key] = {each["slot"]: each for each in before["beliefs"]} if before else {}
        tasks[key][belief.slot] = plain(belief)
    for key, slots in tasks.items():
        put(chain, key, (each for each in slots.values() if not each["retracted"]))
