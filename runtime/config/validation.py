"""What a config must meet beyond its types.

It is checked here and not by the classes: settings in a journal must still open after an upgrade has outdated their
certificate, or where an extra that they need is not installed.
"""

from collections.abc import Iterator

from turnkeel.actors.modes import Mode
from turnkeel.actors.settings import Settings
from turnkeel.runtime.config.documents import Keys


def problems(settings: Settings) -> Iterator[tuple[Keys, str]]:
    """Each key that cannot stand, with the fix."""
    for name, mode in ("identity", settings.identity.mode), ("ledger", settings.ledger.mode):
        if mode is Mode.ENFORCE and not settings.identity.calibrated:
            yield (name, "mode"), f"it cannot enforce: {settings.identity.uncalibrated_reason}"
