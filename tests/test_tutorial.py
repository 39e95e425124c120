"""Runs the commands in the tutorial as they are written, and checks the output that it shows."""

import os
import re
import shutil
import subprocess
import sysconfig

import pytest

from tests.bridges.review.report.chats import ROOT, TUTORIAL


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("sh"), reason="the tutorial is written for a POSIX shell")
def test_the_tutorial_runs_as_written(tmp_path):
    text = (ROOT / "docs" / "tutorial.md").read_text()
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    steps = [step.splitlines() for step in re.split(r"^\$ ", blocks, flags=re.MULTILINE)[1:]]
    assert len(steps) >= 10
    shutil.copytree(TUTORIAL, tmp_path / "examples" / "tutorial")
    environment = {**os.environ, "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    environment["PYTHONUNBUFFERED"] = "1"
    folder = tmp_path
    for command, *shown in steps:
        script = f"exec 2>&1; {command} && pwd"
        done = subprocess.run(["sh", "-c", script], cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        *printed, folder = done.stdout.splitlines()
        # "..." stands for anything, and where lines wrap does not matter.
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in "\n".join(shown).split("..."))
        assert re.fullmatch(pattern, " ".join(" ".join(printed).split())), f"{command}\n{done.stdout}"
    for name, content in re.findall(r"^```(toml|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        file = {"toml": "turnkeel.toml", "python": "agent.py"}[name]
        with open(os.path.join(folder, file)) as source:
            lines = {line.strip() for line in source}
        assert {line.strip() for line in content.splitlines()} <= lines
