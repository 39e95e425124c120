"""What hiding secrets adds to an audit, and what a large result costs its caller under observe."""

import contextlib
import io
import json
import logging
import statistics
import tempfile
import time
from datetime import date
from decimal import Decimal
from pathlib import Path
from unittest import mock

from tests.support import write_config
from turnkeel import Keel
from turnkeel.cli import main
from turnkeel.runtime.secrets.hiding import Secrets

DATA = Path(__file__).resolve().parents[3] / "shared/data"
CORPORA = ["tau-airline/gpt-4o-airline.json", "swe-runs", "agentdojo/resisted.jsonl.gz"]
ROWS = 100_000


def _share(path):
    """The CPU time within ``Secrets`` over that of the rest, in one audit."""
    spent = []

    def timed(method):
        def timing(*arguments, **options):
            began = time.thread_time()
            result = method(*arguments, **options)
            spent.append(time.thread_time() - began)
            return result

        return timing

    methods = {name: timed(getattr(Secrets, name)) for name in ("__init__", "hide_message", "mark_of")}
    with mock.patch.multiple(Secrets, **methods), contextlib.redirect_stdout(io.StringIO()):
        began = time.thread_time()
        main(["audit", str(path), "--json"], standalone_mode=False)
        return sum(spent) / (time.thread_time() - began - sum(spent))


def _caller(result):
    """The caller's CPU time, over that of ``json.dumps`` on the same result."""

    def look_up(query):
        return result

    with tempfile.TemporaryDirectory() as folder, Keel(write_config(Path(folder), "observe")) as keel:
        tool, began = keel.session("chat").tool(look_up), time.thread_time()
        tool("all")
        ours = time.thread_time() - began
    began = time.thread_time()
    json.dumps(result, default=str)
    return ours / (time.thread_time() - began)


def run():
    logging.getLogger("turnkeel").setLevel(logging.ERROR)
    plain = [{"id": n, "name": f"customer {n}", "total": n / 4, "paid": True} for n in range(ROWS)]
    typed = {"rows": [(n, f"customer {n}", Decimal(n) / 4, date(2030, 1, 1)) for n in range(ROWS)]}
    cases = {f"hiding over the rest of an audit of {name}": (_share, DATA / name) for name in CORPORA if DATA.exists()}
    cases |= {f"{ROWS:,} plain rows over json.dumps": (_caller, plain), "with decimals and dates": (_caller, typed)}
    return [
        {"case": case, "ratio": round(statistics.median(measure(given) for _ in range(3)), 3)}
        for case, (measure, given) in cases.items()
    ]
