"""The ``[claims]`` table."""

from attrs import frozen

from turnkeel.actors.modes import Mode


@frozen(kw_only=True)
class ClaimSettings:
    mode: Mode | None = None
    retry: bool = False
    """Under enforce, send the agent back with the fact, once in each of the user's turns."""
