"""The readers' speed, scaling and limits: python -m tests.benchmarks.bench_readers AIRLINE_FILE

Without a file, made-up conversations stand in for tau-bench's.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bridges.formats.readers import hosts, story
from turnkeel.bridges.formats.readers import read_conversations

# Each size runs in a process of its own, since peak memory never falls. Linux only.
CHILD = """
import re, sys, time
from turnkeel.bridges.formats.readers import read_conversations
start = time.process_time()
count = sum(1 for _ in read_conversations(sys.argv[1:]))
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
print(count, f"{time.process_time() - start:.2f}", f"{peak:.0f}")
"""


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def alone(label, path, lines):
    with path.open("w") as file:
        file.writelines(line + "\n" for line in lines)
    result = subprocess.run([sys.executable, "-c", CHILD, path], capture_output=True, text=True, check=True)
    return {"input": label, **dict(zip(("results", "CPU s", "peak MB"), result.stdout.split(), strict=True))}


def as_log(run):
    messages = run["traj"][1:]
    for turn, message in enumerate(messages):
        if message["role"] == "assistant":
            request = {"model": "m", "messages": messages[:turn]}
            yield json.dumps({"request": request, "response": {"choices": [{"message": message}]}})


def against_parsing(path):
    text = path.read_text()
    rounds = [
        (seconds(lambda: json.loads(text)), seconds(lambda: sum(1 for _ in read_conversations([path]))))
        for _ in range(15)
    ]
    parsing, reading = map(min, zip(*rounds, strict=True))
    return {"input": "one array", "CPU s": f"{reading:.2f}", "times json.loads": f"{reading / parsing:.1f}"}


def run(airline=None):
    runs = json.loads(airline.read_text()) if airline else [{"id": n, "traj": story.chat() * 3} for n in range(200)]
    sessions = [json.dumps(entry).replace('"s1"', f'"s{n}"') for n in range(2000) for entry in hosts.claude_code()]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.jsonl")
        path.write_text(json.dumps(runs))
        rows = [against_parsing(airline or path)]
        for copies in (1, 10):
            rows.append(alone(f"conversations x{copies}", path, [json.dumps(run) for run in runs] * copies))
        for copies in (1, 10):
            rows.append(alone(f"request log x{copies}", path, [line for run in runs for line in as_log(run)] * copies))
        rows.append(alone(f"{len(sessions):,} entries of Claude Code", path, sessions))
        rows.append(alone("a 100 MB line", path, ['{"messages": "' + "x" * 100_000_000 + '"}']))
        rows.append(alone("a million brackets", path, ["[" * 1_000_000]))
    return rows


if __name__ == "__main__":
    for row in run(*map(Path, sys.argv[1:2])):
        print(row)
