"""A session's messages and results, kept once for all the checks."""

from attrs import define

from turnkeel.actors.messages import Input


@define
class Transcript:
    """The fold adds to it. A check may lag behind the fold, so it reads only as far as it has heard."""

    length: int = 0

    def add(self, message: Input) -> None:
        """Take in an input, before any check hears it."""
        self.length += 1

    def trim(self) -> None:
        """Every check has heard all that was added, so what is past the bounds can go."""
