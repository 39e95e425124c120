"""The ``[claims]`` table."""

from attrs import frozen

from turnkeel.actors.modes import Mode


@frozen(kw_only=True)
class ClaimSettings:
    """The check of what the agent says that it did."""

    mode: Mode | None = None
    """This check's own mode. By default it has the mode at the top."""
    retry: bool = False
    """Under enforce, send the agent back when the record contradicts its reply, once for each user message."""
