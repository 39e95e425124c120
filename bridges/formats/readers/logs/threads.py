"""One conversation out of successive model requests, each of which resends what came before.

A request continues a conversation if it has the same session id, names its last response, or resends its last request
and the reply, perhaps trimmed. With no session id, one whose earlier messages were edited or summarised starts a new
conversation. A request that failed and was sent again counts once.
"""

from collections.abc import Sequence

from attrs import define

from turnkeel.runtime.turn.conversation import Item, Role

# With no reply to compare, a shorter overlap than this could be chance.
_TELLING_OVERLAP = 3
# Each agent in a conversation has a history of its own. A request is compared with this many of the latest.
_MAX_TIPS = 256


def fingerprint(item: Item) -> int:
    """Leaves out ids, which some loggers rewrite between a reply and its resending."""
    return hash((item.role, item.text, *((call.tool, repr(call.arguments)) for call in item.calls)))


def _likeness(resent: Item, reply: Item) -> int:
    """2 for the same reply, 1 for one that a client has trimmed or rewritten, 0 for another."""
    if resent.role is not Role.ASSISTANT or [call.tool for call in resent.calls] != [call.tool for call in reply.calls]:
        return 0
    pairs = list(zip(resent.calls, reply.calls, strict=True))
    ours, theirs = resent.text.strip(), reply.text.strip()
    if ours == theirs and all(one.arguments == other.arguments for one, other in pairs):
        return 2
    if pairs:
        return all(one.arguments == other.arguments or (one.ref and one.ref == other.ref) for one, other in pairs)
    return bool(ours and theirs) and (ours in theirs or theirs in ours)


class LoggedRequest:
    """System prompts are left out of every comparison, since they change with the time of day and on a handoff."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items
        self.spoken = [item for item in items if item.role is not Role.SYSTEM]
        self.prints = [fingerprint(item) for item in self.spoken]


@define(eq=False)
class ThreadHead:
    """The latest request of one line of history, and the reply to it."""

    prints: list[int]
    reply: Sequence[Item] = ()
    failed: bool = False
    extended: bool = False
    """It continues an earlier request."""
    superseded: bool = False

    def _through_reply(self, request: LoggedRequest, position: int) -> int:
        """Where the reply at ``position`` ends, along with the results of the provider's own tools."""
        end = position + 1
        for result in self.reply[1:]:
            end += request.prints[end : end + 1] == [fingerprint(result)]
        return end

    def overlap(self, request: LoggedRequest) -> tuple[int, int]:
        """How many leading items of ``request`` are resent, whole or with the oldest trimmed, and how surely."""
        ours, theirs = self.prints, request.prints
        silent = not self.reply or not (self.reply[0].text or self.reply[0].calls)
        for count in range(min(len(ours), len(theirs) - 1), 0, -1):
            if theirs[count - 1] == ours[-1] and theirs[:count] == ours[-count:]:
                if self.reply and (likeness := _likeness(request.spoken[count], self.reply[0])):
                    return self._through_reply(request, count), likeness
                if silent and (count == len(ours) or count >= _TELLING_OVERLAP):
                    return count, 0
        return 0, 0

    def repeated_by(self, request: LoggedRequest) -> bool:
        """A retry. A first request that succeeded and comes again is a new conversation that opens alike."""
        return (self.failed or self.extended) and request.prints == self.prints

    def loose_overlap(self, request: LoggedRequest) -> int:
        """For a request that is known to be of this conversation, though its history was edited or summarised."""
        replies = [index for index, item in enumerate(request.spoken) if item.role is Role.ASSISTANT]
        shared = 0
        for ours, theirs in zip(self.prints, request.prints, strict=False):
            if ours != theirs:
                break
            shared += 1
        if replies and replies[-1] >= shared and self.reply and _likeness(request.spoken[replies[-1]], self.reply[0]):
            return self._through_reply(request, replies[-1])
        # A request that holds only what is new may well say "yes" twice.
        return shared if not self.reply or (replies and replies[0] < shared) else 0


class Thread:
    def __init__(self) -> None:
        self.items: list[Item] = []
        self._tips: list[ThreadHead] = []
        self._instructions: set[str] = set()

    def locate(self, request: LoggedRequest) -> tuple[ThreadHead | None, int]:
        """The tip that a request of this conversation continues, and how many of its items are resent."""
        best, known = None, 0
        for tip in reversed(self._tips):
            if (count := tip.overlap(request)[0] or tip.loose_overlap(request)) > known:
                best, known = tip, count
        return best, known

    def advance(self, request: LoggedRequest, after: ThreadHead | None, known: int) -> tuple[ThreadHead, list[Item]]:
        """The request's own tip, and its new items, for the caller to add."""
        new, position = [], 0
        for item in request.items:
            if item.role is not Role.SYSTEM:
                position += 1
            if position > known or (item.role is Role.SYSTEM and item.text not in self._instructions):
                new.append(item)
        self._instructions.update(item.text for item in new if item.role is Role.SYSTEM)
        if after is not None:
            # Once a later request has brought the reply, the response itself has nothing to add.
            after.superseded = any(item.role is Role.ASSISTANT for item in new)
            self._tips.remove(after)
        extended = after is not None and (after.extended or known < len(request.prints))
        self._tips.append(ThreadHead(request.prints, extended=extended))
        del self._tips[:-_MAX_TIPS]
        return self._tips[-1], new

    def answer(self, tip: ThreadHead, reply: Sequence[Item]) -> None:
        tip.reply, tip.failed = reply, not reply
        if not tip.superseded:
            self.items += reply
