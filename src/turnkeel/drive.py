"""The drive box on its own, with no Keel, no journal and no event loop. Only ``init_drive_box`` reads a file."""

import os

from turnkeel.actors.drive.box import DriveBox
from turnkeel.actors.drive.convictions import top_convictions
from turnkeel.actors.drive.hub import open_box
from turnkeel.actors.drive.views import Choice, drive_box_commit, drive_box_input_slot, drive_snapshot, price_action
from turnkeel.runtime.config.loading import load_config

__all__ = [
    "Choice",
    "DriveBox",
    "drive_box_commit",
    "drive_box_input_slot",
    "drive_snapshot",
    "init_drive_box",
    "price_action",
    "top_convictions",
]


def init_drive_box(config: str | os.PathLike[str] | None = None, *, session: str = "") -> DriveBox:
    """A fresh box, from the ``[drive]`` and ``[tools]`` tables of ``config``, or from the default pack alone.

    ``session`` picks the lenses, together with ``[drive] seed``. These functions always use the Python drivers.

    Raises:
        ConfigError: with the file, the line, the key and the fix.
    """
    return open_box(load_config(config).settings, session)
