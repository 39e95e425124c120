"""Run the benchmarks from the checkout's root: python -m tests.benchmarks [NAME]..., for each bench_NAME.py here."""

import importlib
import sys
from pathlib import Path

from rich.console import Console
from rich.table import Table

EVERY = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))

for name in sys.argv[1:] or EVERY:
    rows = importlib.import_module(f"tests.benchmarks.bench_{name}").run()
    columns = list(dict.fromkeys(key for row in rows for key in row))
    table = Table(*columns, title=name, title_justify="left", box=None)
    for row in rows:
        table.add_row(*("" if row.get(column) is None else str(row[column]) for column in columns))
    Console(width=160, markup=False).print(table, "")
