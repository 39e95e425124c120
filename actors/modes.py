"""The three modes, and the names of the five actors."""

from enum import StrEnum

from attrs import frozen


class Mode(StrEnum):
    OFF = "off"
    OBSERVE = "observe"
    ENFORCE = "enforce"


@frozen(kw_only=True)
class Switch:
    """The settings of a check that has nothing but a mode."""

    mode: Mode | None = None
    """This check's own mode."""


class Actor(StrEnum):
    """For code that means one of these in particular. The registry says which checks there are."""

    IDENTITY = "identity"
    LEDGER = "ledger"
    BENCH = "bench"
    COMMIT = "commit"
    DRIVE = "drive"
