"""How cost grows with a session's length, and with the number of sessions."""

import logging
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import trio

from tests.support import write_config
from turnkeel import Keel

ROOT = Path(__file__).resolve().parents[2]
PROSE = "please send the invoice to our new address and tell your customer that we have a refund for this order"
WORDS = PROSE.split()


async def _long_session(folder):
    """Each turn is a user's message, a reply, and a call whose result is prose with words never seen before."""
    dice, times = random.Random(0), []

    async def look_up(query):
        return " ".join(dice.choices(WORDS, k=30)) + f" reference R{dice.getrandbits(40)}"

    async with Keel(write_config(folder)) as keel:
        session = keel.session("chat")
        tool = session.tool(look_up)
        for turn in range(10_100):
            if turn % 10 == 0:
                await session.user_said(f"Find order {turn} for me")
            began = time.perf_counter()
            await tool(query=f"{dice.choice(WORDS)} invoice {turn}")
            times.append(time.perf_counter() - began)
    return statistics.median(times[9_900:10_100]) / statistics.median(times[:200])


def short_sessions(folder):
    """Run in a process of its own, and print its peak resident memory in MB."""

    def look_up(query):
        return f"We have found the order that you asked for, {query}, and it will be with you soon."

    with Keel(write_config(Path(folder))) as keel:
        for number in range(10_000):
            session = keel.session(f"chat-{number}", user=f"user-{number}")
            session.user_said(f"Where is order {number}?")
            for attempt in range(3):
                session.tool(look_up)(f"order {number}-{attempt}")
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def _write_turns(folder, turns):
    dice = random.Random(turns)

    def look_up(query):
        return " ".join(dice.choices(WORDS, k=30)) + f" reference R{dice.getrandbits(40)}"

    with Keel(write_config(folder)) as keel:
        session = keel.session("chat")
        tool = session.tool(look_up)
        for turn in range(turns):
            if turn % 10 == 0:
                session.user_said(f"Find order {turn} for me")
            tool(query=f"{dice.choice(WORDS)} invoice {turn}")


def _reopen(folder):
    """From making the keel to the result of the session's first call."""

    def look_up(query):
        return "found"

    began = time.perf_counter()
    with Keel(folder / "turnkeel.toml") as keel:
        keel.session("chat").tool(look_up)("again")
        return time.perf_counter() - began


def _reopening():
    with tempfile.TemporaryDirectory() as short, tempfile.TemporaryDirectory() as long:
        _write_turns(Path(short), 500)
        _write_turns(Path(long), 50_000)
        times = [(_reopen(Path(short)), _reopen(Path(long))) for _ in range(9)]
    return [
        _row("reopening 500 turns, ms", [short * 1000 for short, _ in times]),
        _row("reopening 50,000 turns, ms", [long * 1000 for _, long in times]),
        _row("the second over the first", [long / short for short, long in times]),
    ]


def _row(case, values):
    spread = f"{min(values):.2f} to {max(values):.2f}"
    return {"case": case, "value": round(statistics.median(values), 2), "spread": spread}


def run():
    logging.getLogger("turnkeel").setLevel(logging.ERROR)
    growth = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            growth.append(trio.run(_long_session, Path(folder)))
    rows = [_row("turn 10,000 over turn 100", growth), *_reopening()]
    with tempfile.TemporaryDirectory() as folder:
        program = f"from tests.benchmarks.bench_scale import short_sessions; short_sessions({folder!r})"
        peak = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, check=True).stdout
    rows.append(_row("peak MB with 10,000 short sessions", [float(peak)]))
    return rows
