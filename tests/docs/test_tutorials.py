"""Runs the commands in the tutorials as they are written, and checks the output that they show."""

import os
import re
import shutil
import subprocess
import sysconfig

import pytest

from tests.docs.pages import DOCS, blocks
from tests.support import ROOT

PROMPT = "\n<prompt>\n"


@pytest.fixture
def shell(tmp_path):
    """Runs a script in a scratch clone, with a home of its own."""
    clone, home = tmp_path / "clone", tmp_path / "home"
    shutil.copytree(ROOT / "examples" / "tutorial", clone / "examples" / "tutorial")
    home.mkdir()
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "CLAUDE_", "GIT_"))
    }
    environment |= {"HOME": str(home), "PYTHONUNBUFFERED": "1"}
    environment["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]

    def run(script):
        return subprocess.run(["sh", "-c", script], cwd=clone, env=environment, capture_output=True, text=True)

    yield run
    if (home / ".config" / "turnkeel").exists():
        run("turnkeel hook stop")


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("sh") and shutil.which("git")), reason="the tutorials need a POSIX shell and git")
@pytest.mark.parametrize("page", sorted(DOCS.glob("tutorials/*.md")), ids=lambda page: page.stem)
def test_a_tutorial_runs_as_written(page, shell, tmp_path):
    steps = [step.splitlines() for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]]
    assert len(steps) >= 4
    done = shell("\n".join(["exec 2>&1", *(f"{{ {command}; }} || exit; printf '{PROMPT}'" for command, *_ in steps)]))
    assert done.returncode == 0, done.stdout
    for (command, *shown), printed in zip(steps, done.stdout.split(PROMPT)[:-1], strict=True):
        # "..." stands for anything, and where lines wrap does not matter.
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in "\n".join(shown).split("..."))
        assert re.fullmatch(pattern, " ".join(printed.split())), f"{command}\n{printed}"
    for language, file in ("toml", "turnkeel.toml"), ("python", "agent.py"):
        for excerpt in blocks(page, language):
            lines = {line.strip() for line in (tmp_path / "clone" / "bakery" / file).read_text().splitlines()}
            assert {line.strip() for line in excerpt.splitlines()} <= lines
