"""How the time and the memory of ``turnkeel audit`` grow with a JSON Lines file.

To compare with another installed release, name its ``turnkeel`` executable in TURNKEEL_BASELINE. The two then audit one
file in turn: that of TURNKEEL_AUDITED, or else a generated one.
"""

import compileall
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import turnkeel
from tests.bridges.review.report.chats import TURNKEEL, samples, write

SMALL, LARGE, ROUNDS = 2_000, 20_000, 9
CASES = {
    "summary": [],
    "summary, --jobs 1": ["--jobs", "1"],
    "--json --store --html, --jobs 1": ["--json", "--store", "a.db", "--html", "r.html", "--jobs", "1"],
}


def _timed(command, folder):
    """CPU seconds with those of its workers, wall seconds, and the peak resident MB of the largest process."""
    began = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - began, usage.ru_maxrss / 1024


def _measure(conversations, options):
    with tempfile.TemporaryDirectory() as folder:
        return _timed([*TURNKEEL, "audit", write(Path(folder, "c.jsonl"), samples(conversations)), *options], folder)


def compared(baseline):
    # pip compiled the release when it installed it. A checkout may never have been.
    for folder, _, _ in os.walk(Path(turnkeel.__file__).parent, followlinks=True):
        compileall.compile_dir(folder, maxlevels=0, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(os.environ.get("TURNKEEL_AUDITED") or write(Path(folder, "c.jsonl"), samples(SMALL))).resolve()
        commands = [*TURNKEEL, "audit", path], [os.path.abspath(baseline), "audit", path]
        rounds = [[_timed(command, folder)[0] for command in commands] for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    low, ratio, high = statistics.quantiles((a / b for a, b in rounds), n=4)
    return {
        "case": f"{path.name}, beside the baseline",
        "CPU s": f"{ours:.2f}",
        "baseline's CPU s": f"{theirs:.2f}",
        "ratio": f"{ratio:.2f} ({low:.2f} to {high:.2f})",
    }


def run():
    rows = [compared(baseline)] if (baseline := os.environ.get("TURNKEEL_BASELINE")) else []
    for case, options in CASES.items():
        start = min(_measure(1, options)[0] for _ in range(2))
        small, large = _measure(SMALL, options), _measure(LARGE, options)
        rows.append(
            {
                "case": f"{case}: {SMALL:,} and {LARGE:,} conversations",
                "start-up CPU s": f"{start:.1f}",
                "CPU s": f"{small[0]:.1f}, {large[0]:.1f}",
                "ratio after start-up": f"{(large[0] - start) / (small[0] - start):.1f}",
                "wall s": f"{small[1]:.1f}, {large[1]:.1f}",
                "peak MB": f"{small[2]:.0f}, {large[2]:.0f}",
            }
        )
    return rows
