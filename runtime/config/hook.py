"""The ``[hook]`` table."""

import math

from attrs import field, frozen

from turnkeel.actors.clarify.rules.settings import seconds_in


def _seconds(keep: str) -> float:
    try:
        return math.inf if keep.strip().lower() == "forever" else seconds_in(keep)
    except ValueError as error:
        raise ValueError(f'{error}, or "forever"') from None


@frozen(kw_only=True)
class HookSettings:
    """The hook for coding agents."""

    approve: bool = False
    """Answer "allow" where turnkeel has no objection. By default the host's own permissions then decide."""
    keep: str = field(default="30d", validator=lambda _, __, keep: _seconds(keep))
    """How long an idle session stays in the store, or ``forever``."""

    @property
    def keep_seconds(self) -> float:
        return _seconds(self.keep)
