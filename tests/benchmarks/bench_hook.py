"""What a hook call costs, beside starting ``python -c "import json"``. The contenders take turns, round after round."""

import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.bridges.agents.hooks.hosting import Session, environment, turnkeel_command
from tests.bridges.effects.commands.inspecting import make_repository

ROUNDS = 40
COMMANDS = {"a read": "git status", "a removal that git holds": "rm README.md", "a hold": "rm -r data"}


def seconds(command, home, event=b""):
    began = time.perf_counter()
    subprocess.run(command, input=event, env=environment(home), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def run():
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "turnkeel.toml")
        config.write_text('mode = "enforce"')
        agent = Session(None, make_repository(Path(folder, "project")))
        hook = turnkeel_command("hook", "claude-code", "--config", config)
        contenders = {"import json": partial(seconds, [sys.executable, "-c", "import json"], folder)}
        for name, command in COMMANDS.items():
            event = agent.encoded("PreToolUse", tool_name="Bash", tool_input={"command": command})
            contenders[name] = partial(seconds, hook, folder, event)
        try:
            first = contenders["a read"]()
            rounds = [{name: contender() for name, contender in contenders.items()} for _ in range(ROUNDS)]
        finally:
            seconds(turnkeel_command("hook", "stop", "--config", config), folder)
    medians = {name: statistics.median(each[name] for each in rounds) for name in contenders}
    medians["the first, which starts the resident"] = first
    return [
        {"call": name, "ms": round(1000 * median, 1), "times": round(median / medians["import json"], 2)}
        for name, median in medians.items()
    ]
