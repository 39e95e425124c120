"""The ``[hook]`` table."""

from attrs import frozen


@frozen(kw_only=True)
class HookSettings:
    approve: bool = False
    """Answer "allow" where turnkeel has no objection, in place of leaving it to the host."""
