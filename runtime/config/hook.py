"""The ``[hook]`` table."""

from attrs import field, frozen, validators

from turnkeel.runtime.config.lengths import seconds_kept


@frozen(kw_only=True)
class HookSettings:
    """The hook for coding agents."""

    approve: bool = False
    """Answer "allow" where turnkeel has no objection. By default the host's own permissions then decide."""
    unattended: bool = False
    """Never ask: run what a checkpoint can bring back, and refuse the rest. It is so wherever the host will not ask."""
    keep: str = field(default="30d", validator=lambda _, __, keep: seconds_kept(keep))
    """How long an idle session stays in the store, or ``forever``."""

    @property
    def keep_seconds(self) -> float:
        return seconds_kept(self.keep)


@frozen
class AllowedPattern:
    """What the user gave to ``turnkeel allow``."""

    pattern: str = field(validator=validators.instance_of(str))
    project: str = field(default="", validator=validators.instance_of(str))
    """Its folder, or nothing for everywhere."""


@frozen
class UnderHost:
    """The calls come through a coding agent's hook, so the host's own permissions apply where turnkeel is silent."""

    allowed: tuple[AllowedPattern, ...] = ()
