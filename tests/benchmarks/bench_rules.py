"""What ten rules add to a call, beside the peer's whole call, and what a limit costs as its count grows."""

import logging
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.benchmarks.bench_calls import QUERIES, compare, look_up, on_trio, peer
from tests.rules.shop import limit, rule
from tests.support import write_config
from turnkeel import Keel
from turnkeel.actors.clarify.rules.messages import Counted
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.shared import budgets

ROUNDS, LIMITED_CALLS = 15, 100
TEN_RULES = "".join(
    rule(name=f"r{n}", when=f'args.query.startsWith("forbidden {n}") && source.query != "user"') for n in range(10)
)
LIMIT = limit(tools=["look_up"], per="all", window="24h", calls=10**9)


def seconds_a_call(config, queries):
    with Keel(config) as keel:
        tool = keel.session(f"chat {time.monotonic()}").tool(look_up)
        tool(query="to open the session")
        began = time.perf_counter()
        for query in queries:
            tool(query=query)
    return (time.perf_counter() - began) / len(queries)


def rules():
    contenders = {"peer": peer, "no rules": on_trio, "ten rules": partial(on_trio, tail=TEN_RULES)}
    theirs, without, ten = rows = list(compare(contenders, ROUNDS))
    added = {key: round(ten[key] - without[key], 2) for key in ("µs", "ratio", "CPU µs")}
    return [*rows, {"case": "what the rules add", **added, "CPU ratio": round(added["CPU µs"] / theirs["CPU µs"], 2)}]


def counted_before(folder, calls):
    """A config whose store has counted so many calls in the last hours. Making them all would take minutes."""
    config = load_config(write_config(folder, tail=LIMIT))
    began = time.time() - 20_000
    events = [(began + n / 10, Counted(call=str(n), exposure=1.0, limits=("cap",), within=())) for n in range(calls)]
    with open_store(config.store, create=True) as store, store.extending() as chain:
        budgets.take(chain, config.settings, "earlier", "", events)
    return config.path


def limits():
    with tempfile.TemporaryDirectory() as few, tempfile.TemporaryDirectory() as many:
        configs = counted_before(Path(few), 100), counted_before(Path(many), 100_000)
        rounds = [[seconds_a_call(config, QUERIES[:LIMITED_CALLS]) for config in configs] for _ in range(5)]
    early, late = (statistics.median(times) for times in zip(*rounds, strict=True))
    return [
        {"case": "a limited call, after 100", "µs": round(early * 1e6, 1)},
        {"case": "a limited call, after 100,000", "µs": round(late * 1e6, 1), "ratio": round(late / early, 3)},
    ]


def run():
    logging.getLogger("turnkeel").setLevel(logging.ERROR)
    return rules() + limits()
