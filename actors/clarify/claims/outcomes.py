"""What came of a call, and what that holds against a claim."""

from enum import Enum
from typing import NamedTuple

_MAX_EXCERPT = 200


class CallOutcome(Enum):
    """What came of a call. Each value goes on from the tool's name, in a finding."""

    OPEN = "has not returned"
    DONE = "succeeded"
    FAILED = "failed"
    UNKNOWN = "ended with no known outcome"
    HELD = "was held for approval and has not run"
    DENIED = "was denied and did not run"
    NOT_RUN = "did not run"
    FALSIFIED = "reported success, but a probe found that it had no such effect"

    @property
    def stands(self) -> bool:
        """Whether a report of success may be true. An open call's result may have passed us by."""
        return self is CallOutcome.DONE or self is CallOutcome.OPEN


class CitedCall(NamedTuple):
    """As much of a call as a finding shows."""

    call: str
    tool: str
    excerpt: str


def cite(call: str, tool: str, result: str) -> CitedCall:
    return CitedCall(call, tool[:128], result[:_MAX_EXCERPT].strip())


class Contradiction(NamedTuple):
    """Why a claim does not stand."""

    action: CitedCall | None
    """The call that shows it. None where the trouble is that there was none."""
    fact: str
    """A clause that can follow "but"."""
    tool: str | None = None
    """With no ``action``, the tool that would have done it."""
    argument: str | None = None
    kind: str = "unsupported_claim"
    """Of the finding."""
