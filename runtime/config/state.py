"""Where turnkeel keeps a user's own files."""

import os
from pathlib import Path


def state_folder() -> Path:
    """For what must not travel with a config or a store: keys, and copies of workspaces."""
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "turnkeel").absolute()


def hook_config_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "turnkeel", "turnkeel.toml")
