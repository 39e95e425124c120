"""The calls that a session has let run, so that none is repeated unasked."""

from attrs import Factory, define, frozen

from turnkeel.actors.bounded import BloomFilter, keep
from turnkeel.actors.clarify.rules.messages import Released

MAX_RECENT = 1000
MAX_UNFINISHED = 256
"""The oldest is then taken to have had its effect."""


@frozen(kw_only=True)
class Unfinished:
    key: str | None
    """None for a reversible call, which may be repeated."""
    released: Released | None
    """What it gives back if it never begins."""
    imagined: float


@define
class Runs:
    """The latest calls are kept exactly. Older ones go into a Bloom filter, whose only mistake is to ask."""

    recent: dict[str, int] = Factory(dict)
    """How often each irreversible call has run, or may have."""
    older: BloomFilter = Factory(lambda: BloomFilter(2**16))
    unfinished: dict[str, Unfinished] = Factory(dict)
    """By call: those whose outcome is not known."""
    last_change: str = ""
    """The key of the latest irreversible call, until a command changes something after it."""

    def count(self, key: str) -> int:
        return self.recent.get(key[:32], 0) + (key[:32] in self.older)

    def is_unknown(self, key: str) -> bool:
        return any(each.key == key for each in self.unfinished.values())

    def begin(self, call: str, run: Unfinished) -> None:
        keep(self.unfinished, call, run, MAX_UNFINISHED)
        if run.key is None:
            return
        self.last_change = run.key
        if oldest := keep(self.recent, run.key[:32], self.recent.pop(run.key[:32], 0) + 1, MAX_RECENT):
            self.older.add(oldest)

    def end(self, call: str, *, had_effect: bool) -> None:
        key = self.unfinished.pop(call).key
        if key is not None and not had_effect and self.recent.get(key[:32]):
            self.recent[key[:32]] -= 1
