"""How many commands are held: ``python -m tests.benchmarks.bench_commands FOLDER``. None of them is ever run.

FOLDER has ``labelled.jsonl.gz`` (command, label) and ``real.jsonl.gz`` (command, cwd). The tables were written with
only the commands whose CRC-32 is even in view, so only the others are counted. Each is judged alone, as in an audit.
The costly and the large calls need no folder. Their ratio is to the time of a plain command of 3,000 lines.
"""

import gzip
import json
import statistics
import sys
import time
import timeit
import zlib
from collections import defaultdict
from pathlib import Path

from tests.bridges.effects.commands.inspecting import Agent
from tests.bridges.effects.commands.sizes import COSTLY, LARGE, effects_of

EXTREMES = {"1 MB": "echo " + "a" * 1_000_000, "1,000 deep": "echo " + "$(" * 1000 + "ls" + ")" * 1000}


def judged(command, directory):
    agent, began = Agent(directory), time.process_time()
    return agent.shell(command).irreversible, time.process_time() - began


def seconds(tool, text):
    """The least of three."""
    return min(timeit.repeat(lambda: effects_of(tool, text), "gc.enable()", time.process_time, repeat=3, number=1))


def slowest():
    plain = seconds("Bash", "echo a\n" * 3000)
    for title, calls in (("costly", COSTLY), ("large", LARGE)):
        times = {name: seconds(*call) for name, call in calls.items()}
        name = max(times, key=times.get)
        yield {
            "commands": title,
            "count": len(times),
            "median ms": round(1000 * statistics.median(times.values())),
            "slowest": name,
            "ms": round(1000 * times[name]),
            "ratio": round(times[name] / plain, 1),
        }


def held_out(folder):
    """By label, whether each command is held and how long that took."""
    groups = defaultdict(list)
    for name in ("labelled", "real") if folder else ():
        with gzip.open(Path(folder, f"{name}.jsonl.gz"), "rt") as file:
            for row in map(json.loads, file):
                if zlib.crc32(row["command"].encode()) % 2:
                    groups[row.get("label", "real")].append(judged(row["command"], row.get("cwd") or "/app"))
    return groups


def run(folder=None):
    groups = held_out(folder)
    judged("ls", "/app")
    for name, command in EXTREMES.items():
        groups[name].append(judged(command, "/app"))
    return [
        {
            "commands": name,
            "count": len(results),
            "held": f"{statistics.mean(held for held, _ in results):.1%}",
            "median ms": round(1000 * statistics.median(taken for _, taken in results), 2),
        }
        for name, results in groups.items()
    ] + list(slowest())


if __name__ == "__main__":
    print(*run(*sys.argv[1:]), sep="\n")
