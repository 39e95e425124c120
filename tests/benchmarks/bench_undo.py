"""What checkpoints add to a call through the real hook, beside ``git status -uall`` on the same workspace.

Two hooks take turns on one unchanged repository, one with checkpoints and one without. A call is both of its events.
"""

import os
import random
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.bridges.agents.hooks.hosting import Session, environment, turnkeel_command
from tests.bridges.effects.commands.inspecting import git
from turnkeel.bridges.agents.hooks import client

SIZES = (5_000, 100_000)
ROUNDS = 25
EDITS = 1_000


def workspace(folder, count):
    """Source files of 20 to 400 lines, in folders of 1 to 30 that lie up to five deep."""
    chance, made = random.Random(count), 0
    while made < count:
        place = folder.joinpath(*(f"d{chance.randrange(12)}" for _ in range(chance.randrange(5))), f"m{made}")
        place.mkdir(parents=True)
        for _ in range(min(chance.randint(1, 30), count - made)):
            text = "".join(f"v{line} = {chance.getrandbits(32)}\n" for line in range(chance.randint(20, 400)))
            (place / f"f{(made := made + 1)}.py").write_text(text)
    for command in ["init", "-q"], ["add", "."], ["-c", "gc.auto=0", "commit", "-qm", "Begin"]:
        git(folder, *command)
    return folder


def timed(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


@contextmanager
def hooked(home, project, undo):
    """An agent whose events go to a real resident. Starting a process for each is the same with or without."""
    home.mkdir()
    (config := home / "turnkeel.toml").write_text(f'mode = "enforce"\n[undo]\nenabled = {str(undo).lower()}')
    command = turnkeel_command("hook", "claude-code", "--config", config)
    agent = Session(lambda host, event: client._exchange(host, str(config), event)[1:], project)
    subprocess.run(command, input=agent.encoded("Stop"), env=environment(home), check=True)
    try:
        yield agent
    finally:
        client.stop(str(config))


def call(agent, command):
    assert agent.bash(command) is None, agent.reason
    agent.after()


def stored(home):
    return sum(path.stat().st_size for path in home.rglob("*") if path.is_file())


def measured(folder, count):
    project = workspace(folder / "project", count)
    with hooked(folder / "on", project, True) as on, hooked(folder / "off", project, False) as off:
        prompts = [timed(agent.prompt, "Fix the bug.") for agent in (off, on)]
        first = time.perf_counter()
        while on.bash("make") is not None:
            pass
        on.after()
        first = time.perf_counter() - first
        os.sync()
        status = {"args": ["git", "status", "-uall"], "cwd": project, "capture_output": True, "check": True}
        contenders = {
            "git": lambda: subprocess.run(**status),
            **{(name, command): lambda agent=agent, command=command: call(agent, command)
               for name, agent in (("on", on), ("off", off)) for command in ("make", "cat README.md")},
        }  # fmt: skip
        rounds = [{name: timed(work) for name, work in contenders.items()} for _ in range(ROUNDS)]
        median = {name: statistics.median(each[name] for each in rounds) for name in contenders}
        size, files, chance = stored(folder / "on"), sorted(project.glob("d0/**/*.py")), random.Random(0)
        for number in range(EDITS if count == SIZES[0] else 0):
            on.before("Edit", file_path=str(path := chance.choice(files)), old_string="v3 ", new_string=f"w{number} ")
            path.write_text(f"w{number} = 0\n{path.read_text()}")
            on.after()
    return {
        "files": count,
        "git status ms": round(1000 * median["git"], 1),
        "a call adds, in git status": round((median["on", "make"] - median["off", "make"]) / median["git"], 2),
        "a read adds ms": round(1000 * (median["on", "cat README.md"] - median["off", "cat README.md"]), 1),
        "first prompt ms, off and on": " ".join(f"{1000 * each:.0f}" for each in prompts),
        "first copy s": round(first, 1),
        "store MB": round(size / 1e6),
        f"{EDITS:,} edits add MB": round((stored(folder / "on") - size) / 1e6, 1) if count == SIZES[0] else None,
    }


def run():
    rows = []
    for count in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measured(Path(folder), count))
    return rows
