"""What a hook call, ``status`` and ``log`` cost on a month's journal, beside starting ``python -c "import json"``.

The contenders take turns, round after round.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest import mock

from tests.bridges.agents.hooks.hosting import Session, environment, turnkeel_command
from tests.bridges.effects.commands.inspecting import make_repository
from turnkeel.bridges.agents.hooks.service import Service

ROUNDS = 20
COMMANDS = {"a read": "git status", "a removal that git holds": "rm README.md", "a hold": "rm -r data"}
SESSIONS, PROMPTS, CALLS = 88, 13, 10
"""Four sessions on each of 22 days, each of 130 calls with 2 kB of output."""


def seconds(command, home, event=b""):
    began = time.perf_counter()
    where = {"env": environment(home), "cwd": Path(home, "project")}
    subprocess.run(command, input=event, check=True, stdout=subprocess.DEVNULL, **where)
    return time.perf_counter() - began


def work_for_a_month(config, project):
    with mock.patch.dict(os.environ, environment(config.parent), clear=True):
        service = Service(str(config))
        for agent in (Session(service.answer, project) for _ in range(SESSIONS)):
            for turn in range(PROMPTS):
                agent.prompt(f"Fix the parser's bug {turn}.")
                for call in range(CALLS - 2):
                    agent.bash(f"grep -n name{call} src/a.py")
                    agent.after(f"{turn}: a line of the file\n" * 90)
                agent.bash(f"git push origin other{turn}")
                agent.before("Edit", file_path=f"{project}/src/a.py", old_string="a", new_string="b")
                (project / "src/a.py").write_text(f"{agent.id} {turn}\n")
                agent.after()
                agent.event("Stop", last_assistant_message="The parser is mended.")
        service.close()


def run():
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "turnkeel.toml")
        config.write_text('mode = "enforce"')
        work_for_a_month(config, project := make_repository(Path(folder, "project")))
        seconds(turnkeel_command("hook", "install", "claude-code", "--config", config), folder)
        agent = Session(None, project)
        hook = turnkeel_command("hook", "claude-code", "--config", config)
        contenders = {"import json": partial(seconds, [sys.executable, "-c", "import json"], folder)}
        for name, command in COMMANDS.items():
            event = agent.encoded("PreToolUse", tool_name="Bash", tool_input={"command": command})
            contenders[name] = partial(seconds, hook, folder, event)
        for words in ("status", "log", "log --all --since 31d"):
            contenders[words] = partial(seconds, turnkeel_command(*words.split()), folder)
        stop = partial(seconds, turnkeel_command("hook", "stop", "--config", config), folder)
        try:
            cold = contenders["status"]()
            stop()
            first = contenders["a read"]()
            rounds = [{name: contender() for name, contender in contenders.items()} for _ in range(ROUNDS)]
        finally:
            stop()
    medians = {name: statistics.median(each[name] for each in rounds) for name in contenders}
    medians |= {"a read that starts the resident": first, "status that starts the resident": cold}
    return [
        {"call": name, "ms": round(1000 * median, 1), "times": round(median / medians["import json"], 2)}
        for name, median in medians.items()
    ]
