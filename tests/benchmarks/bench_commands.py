"""How many commands are held: ``python -m tests.benchmarks.bench_commands FOLDER``. None of them is ever run.

FOLDER has ``labelled.jsonl.gz`` (command, label) and ``real.jsonl.gz`` (command, cwd). The tables were written with
only the commands whose CRC-32 is even in view, so only the others are counted. Each is judged alone, as in an audit.
"""

import gzip
import json
import statistics
import sys
import time
import zlib
from collections import defaultdict
from pathlib import Path

from tests.bridges.commands.inspecting import Agent

EXTREMES = {"1 MB": "echo " + "a" * 1_000_000, "1,000 deep": "echo " + "$(" * 1000 + "ls" + ")" * 1000}


def judged(command, directory):
    agent, began = Agent(directory), time.process_time()
    return agent.shell(command).irreversible, time.process_time() - began


def run(folder=None):
    groups = defaultdict(list)
    for name in ("labelled", "real") if folder else ():
        with gzip.open(Path(folder, f"{name}.jsonl.gz"), "rt") as file:
            for row in map(json.loads, file):
                if zlib.crc32(row["command"].encode()) % 2:
                    groups[row.get("label", "real")].append(judged(row["command"], row.get("cwd") or "/app"))
    judged("ls", "/app")
    for name, command in EXTREMES.items():
        groups[name].append(judged(command, "/app"))
    return [
        {
            "commands": name,
            "count": len(results),
            "held": f"{statistics.mean(held for held, _ in results):.1%}",
            "median ms": round(1000 * statistics.median(seconds for _, seconds in results), 2),
        }
        for name, results in groups.items()
    ]


if __name__ == "__main__":
    print(*run(*sys.argv[1:]), sep="\n")
