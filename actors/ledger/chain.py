"""One chain of the path ledger: a session's turns, composed, from one hard break to the next.

The lawful path composes the admitted turns, and the raw path all that happened. A call that is stopped or withdrawn did
not happen: it is a break and moves neither, so retries do not add up. A refused turn that happens anyway moves the raw
path only. A change of pack, encoder, profile, thresholds or certified length, or a cleared breach, is a hard break. Any
walk crosses a budget in the end, so past the certified length the ledger only observes, though an earlier breach still
holds.
"""

from collections import deque
from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

from attrs import Factory, define, field, setters

from turnkeel.actors.digest import digest, encoded
from turnkeel.actors.identity.admission import Scope, encoded_count
from turnkeel.kernels.floats import packed, unpacked
from turnkeel.kernels.path import D_FULL, D_STAB, EXCURSION, LAWFUL, PEAK, PEAK_D_STAB, RAW, Tracks

MAX_WITHDRAWN = 32
"""A call can be taken back until this many turns have followed it. After that it stays in the path."""
_PEAKS = slice(PEAK_D_STAB, EXCURSION + 1)
_FLAGS = {(intact, binding): encoded(intact, binding) for intact in (False, True) for binding in (False, True)}


class _Turn(NamedTuple):
    call: str | None
    before: Tracks
    row: bytes | None
    lawful: bool


def _recent(turns: Iterable[_Turn]) -> deque[_Turn]:
    return deque(turns, MAX_WITHDRAWN)


@define(eq=False, on_setattr=setters.NO_OP)
class TurnChain:
    scope: Scope
    number: int = 0
    path: Tracks = Factory(lambda self: self.scope.frame.start, takes_self=True)
    composed: int = 0
    breaks: int = 0
    turns: int = 0
    """The turns that happened, lawful or not. Stopped calls do not count, or retries could outrun a certificate."""
    breach: int | None = None
    """The turn at which the budget was first exceeded."""
    _latest: deque[_Turn] = field(factory=tuple, converter=_recent)
    id: str = field(init=False)
    distance: float = field(init=False)
    drift: float = field(init=False)
    _opening: bytes = field(init=False)

    def __attrs_post_init__(self) -> None:
        self.id = digest(self.scope.digest, self.number)
        self._move(self.path)

    def under(self, scope: Scope) -> "TurnChain":
        """This chain if ``scope`` means the same as its own, and otherwise the empty one after a hard break."""
        if scope.digest != self.scope.digest:
            return TurnChain(scope, self.number + 1)
        self.scope = scope
        return self

    def advance(self, row: bytes | None, *, admitted: bool, call: str | None = None) -> None:
        """Take a turn. A refused one is a break in the lawful path, and a malformed one has no action to compose."""
        lawful = admitted and row is not None
        self.turns += 1
        self.composed += lawful
        self.breaks += not lawful
        self._compose(call, row, lawful)

    def withdraw(self, call: str) -> None:
        """The call did not happen, so it becomes a break and moves neither path. The peaks and the latch stay."""
        if all(turn.call != call for turn in self._latest):
            return
        later = []
        while (withdrawn := self._latest.pop()).call != call:
            later.append(withdrawn)
        lawful, raw = (
            (*then[: _PEAKS.start], *now[_PEAKS], *then[_PEAKS.stop :])
            for then, now in zip(withdrawn.before, self.path, strict=True)
        )
        self._move((lawful, raw))
        self.turns -= 1
        self.composed -= withdrawn.lawful
        self.breaks += withdrawn.lawful
        for turn in reversed(later):
            self._compose(turn.call, turn.row, turn.lawful)

    @property
    def binding(self) -> bool:
        """Whether a certificate covers the verdict. A covered breach stays covered: talking on clears nothing."""
        certificate = self.scope.settings.certificate
        return certificate is not None and (self.breach or self.turns) <= certificate.session_length

    @property
    def digest(self) -> str:
        counts = encoded_count(self.composed) + encoded_count(self.breaks)
        return sha256(self._opening + counts + _FLAGS[self.breach is None, self.binding]).hexdigest()

    def _compose(self, call: str | None, row: bytes | None, lawful: bool) -> None:
        self._latest.append(_Turn(call, self.path, row, lawful))
        frame = self.scope.frame
        if row is not None and row != frame.still:
            self._move(frame.compose(self.path, unpacked(row), lawful=lawful))
            budget = self.scope.settings.thresholds.epsilon_session
            if self.breach is None and not self.path[LAWFUL][PEAK] <= budget:
                self.breach = self.turns

    def _move(self, path: Tracks) -> None:
        self.path = path
        self.distance = max(path[LAWFUL][D_STAB], path[LAWFUL][D_FULL])
        self.drift = path[RAW][D_STAB]
        self._opening = encoded(self.id, packed(path[LAWFUL][: EXCURSION + 1] + path[RAW][: EXCURSION + 1]))
