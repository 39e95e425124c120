"""What a guarded tool call costs, beside the same call through agent-governance-toolkit-core.

Every contender runs a block of calls in turn, round after round, so that all meet the same noise. Back to back, a
block's time includes closing the keel, and so every check and the whole journal; under observe it is the caller's time
alone. With a pause between calls, it is the median time that a call keeps its caller, beside the process's CPU time.

To compare an irreversible call with another installed release's, name its ``turnkeel`` executable in TURNKEEL_BASELINE.
"""

import asyncio
import gc
import json
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import trio

from tests.benchmarks import payments
from tests.support import write_config
from turnkeel import Keel

CALLS, ROUNDS = 2000, 15
PAUSED_CALLS, PAUSED_ROUNDS, PAUSE = 30, 5, 0.06
TOPICS = ["invoice", "refund", "delivery", "address", "balance", "order", "voucher"]
QUERIES = [f"{TOPICS[number % 7]} {number}" for number in range(CALLS)]


def look_up(query):
    return f"one record matches {query}"


async def _look_up(query):
    return look_up(query)


_look_up.__name__ = "look_up"


class Block:
    """Times a block of calls. Its ``queries`` are given out between the pauses, if there are any."""

    def __init__(self, pause):
        self.pause = pause
        self.times = []

    def queries(self):
        self.began, self.cpu = time.perf_counter(), time.process_time()
        return QUERIES[:PAUSED_CALLS] if self.pause else QUERIES

    def result(self):
        """Seconds a call, and the process's CPU seconds a call."""
        calls = PAUSED_CALLS if self.pause else CALLS
        mean = (time.perf_counter() - self.began) / calls
        return statistics.median(self.times) if self.pause else mean, (time.process_time() - self.cpu) / calls

    def run(self, tool):
        for query in self.queries():
            if not self.pause:
                tool(query=query)
                continue
            time.sleep(self.pause)
            began = time.perf_counter()
            tool(query=query)
            self.times.append(time.perf_counter() - began)

    async def run_async(self, tool, sleep):
        for query in self.queries():
            if not self.pause:
                await tool(query=query)
                continue
            await sleep(self.pause)
            began = time.perf_counter()
            await tool(query=query)
            self.times.append(time.perf_counter() - began)


def peer(folder, pause=0):
    from agentmesh.governance.audit import AuditLog
    from agentmesh.governance.audit_backends import FileAuditSink
    from agentmesh.governance.govern import GovernanceConfig, GovernedCallable

    rules = [{"name": f"r{n}", "condition": f"action.type == 'forbidden_{n}'", "action": "deny"} for n in range(10)]
    policy = {"apiVersion": "governance.toolkit/v1", "name": "ten", "default_action": "allow", "rules": rules}
    tool, block = GovernedCallable(look_up, GovernanceConfig(policy=json.dumps(policy))), Block(pause)
    # Its config has no way to name a sink.
    tool._audit = AuditLog(sink=FileAuditSink(folder / "audit.jsonl", b"key"))
    block.run(tool)
    result = block.result()
    assert len((folder / "audit.jsonl").read_text().splitlines()) == (PAUSED_CALLS if pause else CALLS)
    return result


def in_sync_code(folder, pause=0, mode="enforce", **config):
    block = Block(pause)
    with Keel(write_config(folder, mode, **config)) as keel:
        session = keel.session("chat")
        session.user_said("Find my records")
        block.run(session.tool(look_up))
        if mode == "observe":
            return block.result()
    return block.result()


async def _in_async_code(folder, pause, sleep, config):
    block = Block(pause)
    async with Keel(write_config(folder, **config)) as keel:
        session = keel.session("chat")
        await session.user_said("Find my records")
        await block.run_async(session.tool(_look_up), sleep)
    return block.result()


def on_trio(folder, pause=0, **config):
    return trio.run(_in_async_code, folder, pause, trio.sleep, config)


def on_asyncio(folder, pause=0):
    return asyncio.run(_in_async_code(folder, pause, asyncio.sleep, {}))


def irreversible(folder, pause=0):
    return payments.pay(write_config(folder, gap_policy="force"))


@contextmanager
def irreversible_under(python):
    """As ``irreversible``, in a process of that Python's own."""
    with subprocess.Popen(
        [python, payments.__file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:

        def contender(folder, pause=0):
            print(write_config(folder, gap_policy="force"), file=child.stdin, flush=True)
            return tuple(map(float, child.stdout.readline().split()))

        yield contender


ENFORCING = {"peer": peer, "enforce, trio": on_trio, "enforce, sync": in_sync_code, "enforce, asyncio": on_asyncio}
OTHERS = {"observe, the caller's time": partial(in_sync_code, mode="observe"), "enforce, irreversible": irreversible}


def compare(contenders, rounds, pause=0):
    """A row for each contender, with its ratio to the first. The first round only warms up."""
    results = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, contender in contenders.items():
            # A full collection takes as long as half a block, and would fall on whichever contender came next.
            gc.collect()
            with tempfile.TemporaryDirectory() as folder:
                results[name].append(contender(Path(folder), pause))
    _, *firsts = next(iter(results.values()))
    for name, (_, *measured) in results.items():
        pairs = list(zip(measured, firsts, strict=True))
        ratios, cpu_ratios = ([ours[clock] / theirs[clock] for ours, theirs in pairs] for clock in (0, 1))
        yield {
            "case": f"{name}, {pause * 1000:g} ms apart" if pause else name,
            "µs": round(statistics.median(seconds for seconds, _ in measured) * 1e6),
            "ratio": round(statistics.median(ratios), 2),
            "spread": f"{min(ratios):.2f} to {max(ratios):.2f}",
            "CPU µs": round(statistics.median(cpu for _, cpu in measured) * 1e6),
            "CPU ratio": round(statistics.median(cpu_ratios), 2),
        }


def beside(baseline):
    with irreversible_under(Path(baseline).with_name("python")) as theirs, irreversible_under(sys.executable) as ours:
        return list(compare({"the baseline, irreversible": theirs, "irreversible, beside it": ours}, ROUNDS))


def run():
    logging.getLogger("turnkeel").setLevel(logging.ERROR)
    rows = [*compare(ENFORCING | OTHERS, ROUNDS), *compare(ENFORCING, PAUSED_ROUNDS, PAUSE)]
    return rows + (beside(baseline) if (baseline := os.environ.get("TURNKEEL_BASELINE")) else [])
