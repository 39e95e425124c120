"""How the time and the memory of ``turnkeel audit`` grow with a JSON Lines file."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from tests.bridges.review.report.chats import TURNKEEL, samples, write

SMALL, LARGE = 2_000, 20_000
CASES = {
    "summary": [],
    "--json --store --html": ["--json", "--store", "a.db", "--html", "r.html"],
    "summary, --jobs 2": ["--jobs", "2"],
}


def _measure(conversations, options):
    """CPU seconds, wall seconds, and the peak resident MB of the largest process."""
    with tempfile.TemporaryDirectory() as folder:
        path = write(Path(folder, "c.jsonl"), samples(conversations))
        began = time.perf_counter()
        with subprocess.Popen([*TURNKEEL, "audit", path, *options], cwd=folder, stdout=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        return usage.ru_utime + usage.ru_stime, time.perf_counter() - began, usage.ru_maxrss / 1024


def run():
    rows = []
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
