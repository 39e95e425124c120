"""The ``[drive]`` table."""

from typing import Any, Literal

from attrs import field, frozen

from turnkeel.actors.drive.lenses import Deck
from turnkeel.actors.drive.pack import FULL, Pack, between
from turnkeel.actors.modes import Mode


@frozen(kw_only=True)
class DriveSettings:
    """The drive box."""

    mode: Mode | None = None
    """This check's own mode. By default it has the mode at the top."""
    energy: float = field(default=FULL, validator=between(0, FULL))
    """The energy at the start of a session, from 0 to 100."""
    inject: bool = False
    """Under enforce, append the box's text to the agent's prompt."""
    pack: Pack | None = field(
        default=None, repr=False, metadata={"file": "toml", "default": ("turnkeel.actors.drive", "default_pack.toml")}
    )
    """A TOML file that is laid over the default pack."""
    soul: str | None = field(default=None, metadata={"file": "text"})
    """A text file, such as ``SOUL.md``, that is added to the box's text as written."""
    deck: Deck | None = field(default=None, metadata={"file": "toml"})
    """A TOML file of cards, from which each session draws a few lines of advice."""
    seed: int = 0
    """With the session's id, it picks the cards."""
    drivers: Literal["python", "r"] = "python"
    """Which language's drivers run."""
    script: str | None = field(default=None, metadata={"file": "path"})
    """R code that redefines some of the bundled R drivers."""
    timeout: float = field(default=4.0, validator=between(0.01, 60))
    """Seconds that a message waits for R before the Python drivers take it."""

    @script.validator
    def _check_script(self, _field: Any, _value: Any) -> None:
        if self.script is not None and self.drivers != "r":
            raise ValueError('script is R code, so it would never run; add drivers = "r"')
