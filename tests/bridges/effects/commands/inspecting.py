"""Calls for the inspector. The commands in these tests are data for its parsers: none is ever run."""

import subprocess

from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.commands import CommandSettings, Footprint
from turnkeel.actors.messages import Proposed
from turnkeel.actors.settings import Settings
from turnkeel.bridges.effects.commands import inspector
from turnkeel.runtime.secrets.hiding import Secrets

TOOLS = {"query": ToolSettings(sql="statement"), "fetch": ToolSettings(http="method")}


class Agent:
    """One session's calls, each of which is taken to have run unless it is irreversible."""

    def __init__(self, directory="/app", *, disk=False, own=(), host=None, **commands):
        settings = Settings(guess_tools=True, tools=TOOLS, commands=CommandSettings(**commands))
        self.inspect = inspector(settings, disk=disk, own=own, host=host)
        self.directory = str(directory)
        self.footprint, self.secrets = Footprint(), Secrets(b"key")

    def call(self, tool, **arguments):
        proposed = Proposed(at=0.0, call="c", tool=tool, arguments=arguments, directory=self.directory)
        proposed = self.inspect(proposed, self.footprint, None, self.secrets)
        if proposed.effects is not None and not proposed.effects.irreversible:
            self.footprint.note(proposed)
        return proposed.effects

    def shell(self, command):
        return self.call("Bash", command=command)


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    environment = {"PATH": "/usr/bin:/bin:/usr/local/bin", "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(["git", *identity, *arguments], cwd=folder, env=environment, check=True, capture_output=True)


def make_repository(folder):
    """A project with committed files, a changed one, untracked ones and ignored ones."""
    committed = {"README.md": "hello\n", "src/a.py": "a\n", "src/b.py": "b\n", "changed.py": "old\n"}
    write(folder, committed | {".gitignore": "dist/\n.env\n"})
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Begin")
    write(folder, {f"data/{number:02}.csv": "1\n" for number in range(14)})
    write(folder, dict.fromkeys(["changed.py", "notes.txt", ".env", "dist/app.js", "build/by_hand.sh"], "new\n"))
    write(folder, {"src/__pycache__/a.pyc": "x", "node_modules/left/index.js": "x"})
    return folder


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
