"""The checks, in the order in which they hear of each message.

To add one, write a module that is a ``Core``, and give it a line here. Its table in the config has its name.
"""

import pkgutil
from enum import Enum, auto
from typing import Any

from attrs import frozen


class Veto(Enum):
    """Whether a check may stop a call."""

    NEVER = auto()
    """No call waits for it, and it is given its messages later, in batches."""
    EVIDENCE = auto()
    """It gives no ruling, but later checks act on what it says, so a call does not run without it."""
    CERTIFIED = auto()
    """Only with a certificate. Until then it observes."""
    ALWAYS = auto()


@frozen
class Check:
    """The core and the settings are named and not imported, so that a check which is off costs nothing."""

    name: str
    core: str
    settings: str = "turnkeel.actors.modes:Switch"
    veto: Veto = Veto.NEVER
    follows: str | None = None
    """The check whose mode it takes, and without which it is off."""

    @property
    def settings_class(self) -> Any:
        return pkgutil.resolve_name(self.settings)


_IN = "turnkeel.actors"
CHECKS = (
    Check("identity", f"{_IN}.identity.gate", f"{_IN}.identity.settings:IdentitySettings", Veto.CERTIFIED),
    Check("ledger", f"{_IN}.ledger.core", veto=Veto.CERTIFIED, follows="identity"),
    Check("bench", f"{_IN}.bench.core", veto=Veto.EVIDENCE),
    Check("commit", f"{_IN}.clarify.core", f"{_IN}.clarify.settings:CommitSettings", Veto.ALWAYS),
    Check("claims", f"{_IN}.clarify.claims.core", f"{_IN}.clarify.claims.settings:ClaimSettings"),
    Check("drive", f"{_IN}.drive.core", f"{_IN}.drive.settings:DriveSettings"),
)


def checks() -> dict[str, Check]:
    """Every check by name, in order."""
    return {check.name: check for check in CHECKS}
