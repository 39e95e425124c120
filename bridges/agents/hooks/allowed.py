"""What the user gave to ``turnkeel allow``. It is kept beside the config, and so out of the agent's repository."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from attrs import asdict

from turnkeel.bridges.agents.hooks.settings_text import write_whole
from turnkeel.runtime.config.hook import AllowedPattern
from turnkeel.runtime.errors import InputError


class AllowedFile:
    def __init__(self, config: str) -> None:
        self.path = Path(config).absolute().with_suffix(".allowed.json")

    def read(self) -> tuple[AllowedPattern, ...]:
        """Raises InputError if it cannot be read."""
        try:
            found = tuple(AllowedPattern(**each) for each in json.loads(self.path.read_bytes().strip() or b"[]"))
        except FileNotFoundError:
            return ()
        except OSError as error:
            raise InputError(str(self.path), f"it cannot be read: {error.strerror}") from error
        except (ValueError, TypeError, RecursionError) as error:
            fix = 'it must be a list such as [{"pattern": "git push", "project": ""}]; mend it or remove it'
            raise InputError(str(self.path), fix) from error
        return found

    @contextmanager
    def changing(self) -> Iterator[list[AllowedPattern]]:
        """The patterns, to change in place. Two commands that run at once both have their effect."""
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield (patterns := list(self.read()))
            write_whole(self.path, json.dumps(list(map(asdict, dict.fromkeys(patterns))), indent=2) + "\n")
        finally:
            os.close(folder)
