"""A coding agent at work under the hook. Its commands really run, in a scratch folder and with a home of their own."""

import json
import os
import re
import stat
import subprocess
import time
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner

from tests.bridges.agents.hooks.hosting import Session, steps
from tests.bridges.effects.commands.inspecting import write
from turnkeel.actors.messages import Finding
from turnkeel.bridges.agents.hooks.service import Service
from turnkeel.cli import main

GIT = {
    f"GIT_{who}_{what}": value for who in ("AUTHOR", "COMMITTER") for what, value in (("NAME", "T"), ("EMAIL", "t@t"))
}


def lines(name, count=30):
    return "".join(f"line {number} of {name}\n" for number in range(count))


class Scratch:
    """``folder`` takes a home, a config and the project. The process's HOME must be ``folder / "home"``."""

    def __init__(self, folder, config='mode = "enforce"\n'):
        self.home, self.project, self.config = folder / "home", folder / "home" / "project", folder / "turnkeel.toml"
        self.project.mkdir(parents=True, exist_ok=True)
        self.config.write_text(config)
        self.service = Service(str(self.config))

    def restart(self, config=None):
        self.service.close()
        if config is not None:
            self.config.write_text(config)
        self.service = Service(str(self.config))

    def run(self, command, folder=None, check=True):
        """As the user, in their own terminal."""
        environment = {"PATH": os.defpath, "HOME": str(self.home), "GIT_CONFIG_NOSYSTEM": "1", **GIT}
        done = subprocess.run(
            ["bash", "-c", command], cwd=folder or self.project, env=environment, capture_output=True, timeout=120
        )
        assert not (check and done.returncode), done.stderr
        return os.fsdecode(done.stdout)

    def repository(self):
        """With committed files, a changed one, untracked ones, ignored ones and caches."""
        write(self.project, {name: lines(name) for name in ("README.md", "src/a.py", "src/b.py", "changed.py")})
        write(self.project, {".gitignore": ".env\ndist/\n"})
        self.run("git init -qb main && git add . && git commit -qm Begin")
        write(self.project, {name: lines(name) for name in ("notes.txt", "data/1.csv", "data/2.csv", ".env")})
        write(self.project, {"changed.py": lines("mine"), "dist/app.js": "built", "node_modules/a/a.js": "fetched"})
        return self

    def agent(self, folder=None, host="claude-code", **fields):
        return Worker(self, folder or self.project, host, fields)

    def turnkeel(self, *arguments, folder=None):
        with chdir(folder or self.project):
            return CliRunner().invoke(
                main, [*map(str, arguments), "--config", str(self.config)], catch_exceptions=False
            )

    def findings(self, agent):
        return [each for step in steps(self.config.with_name("turnkeel.db"), agent.id) for each in step.all(Finding)]

    @property
    def store(self):
        return Path(self.service.config.undo_folder)

    @property
    def stored_bytes(self):
        return sum(path.stat().st_size for path in self.store.rglob("*") if path.is_file())

    def settle(self):
        """Wait for what a prompt has set going."""
        keeper = self.service._keel._keeper
        while keeper._background:
            time.sleep(0.005)


class Worker(Session):
    def __init__(self, scratch, folder, host, fields):
        super().__init__(scratch, folder, host)
        self._send = lambda host, data: scratch.service.answer(host, data)
        self._scratch, self._fields = scratch, fields
        self.told = self.user_told = ""

    def encoded(self, name, **fields):
        return super().encoded(name, **self._fields, **fields)

    def event(self, name, **fields):
        answer = super().event(name, **fields)
        self.user_told += (answer or {}).get("systemMessage", "")
        self.told += (answer or {}).get("hookSpecificOutput", {}).get("additionalContext", "")
        return answer

    @property
    def call(self):
        return self._call["tool_use_id"]

    def do(self, command, *, approve=False):
        """The decision. The command runs unless that stops it."""
        self.told = self.user_told = ""
        decision = self.bash(command)
        if decision is None or (approve and decision == "ask"):
            self.after(self._scratch.run(command, self._directory, check=False)[:1000])
        return decision

    def script(self, text):
        """Run ``text`` from a file, so that nothing can be known of it beforehand."""
        path = self._scratch.config.with_name("job.sh")
        path.write_text(text, errors="surrogateescape")
        assert self.do(f"bash {path}") is None, self.reason

    def write(self, name, content):
        decision = self.before("Write", file_path=f"{self._directory}/{name}", content=content)
        if decision is None:
            write(Path(self._directory), {name: content})
            self.after()
        return decision

    @property
    def undo_id(self):
        return re.search(r"turnkeel undo (\w+)", self.told)[1]


def tree(folder):
    """Each file's bytes and mode, each link's target and each folder's mode, apart from git's own."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(parent, name) for name in (*folders, *files)):
            mode = path.lstat().st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else None
            found[str(path.relative_to(folder))] = content, mode
    return found


def git_state(scratch, folder=None):
    questions = "for-each-ref", "symbolic-ref -q HEAD", "rev-parse HEAD", "stash list --format='%H %gs'", "ls-files -s"
    return scratch.run("; ".join(f"git {each}" for each in questions), folder, check=False)


def event(scratch, host, **fields):
    return json.loads(scratch.service.answer(host, json.dumps(fields).encode()) or "{}")
