"""``turnkeel eval environment-falsification``: the bench on fixed cases, against a pinned hash."""

import json
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, TypeAlias

import click

from turnkeel.actors.bench.frames import (
    FalsificationRun,
    ObservationUnitRef,
    Verdict,
    build_expected_observation_frame,
    compare_expected_to_observation,
)
from turnkeel.actors.bench.messages import Effect
from turnkeel.actors.digest import digest
from turnkeel.bridges.effects.probes.directory import Directory
from turnkeel.bridges.effects.probes.sqlite import SqliteQuery
from turnkeel.bridges.effects.probes.units import unit
from turnkeel.runtime.journal.codec import plain

PINNED_HASH = "62ffa03d944d18e57d6b5ca8faef4fff8d3535976853aee74c4da2cea8b27af1"
"""Journals hold these digests, so a change to this hash is a change to the journal's format."""

Case: TypeAlias = dict[str, Any]
_REJECTED = "REJECTED"


def _case(name: str, wanted: str, run: FalsificationRun, *, hashes: bool) -> Case:
    record = plain(run) if hashes else {"verdict": run.verdict.value, "residual": plain(run.residual)}
    return {"name": name, "expected_verdict": str(wanted), **record}


def _frames() -> Iterator[Case]:
    door, lamp, fan = unit("door", "shut"), unit("lamp", "on"), unit("fan", 2)
    expected = build_expected_observation_frame([door, lamp])
    for name, wanted, observed in (
        ("exact match", Verdict.SUPPORTED, [door, lamp]),
        ("reordered and repeated", Verdict.SUPPORTED, [lamp, door, lamp]),
        ("missing", Verdict.FALSIFIED, [door]),
        ("changed", Verdict.FALSIFIED, [door, unit("lamp", "off")]),
        ("unexpected", Verdict.FALSIFIED, [door, lamp, fan]),
        ("seen two ways", Verdict.FALSIFIED, [door, lamp, unit("lamp", "off")]),
        ("nothing seen", Verdict.FALSIFIED, []),
    ):
        yield _case(name, wanted, compare_expected_to_observation(expected, observed), hashes=True)
    one = build_expected_observation_frame([unit("level", 0.1)])
    near = compare_expected_to_observation(one, [unit("level", 0.10000000000000002)])
    yield _case("off by the last bit", Verdict.FALSIFIED, near, hashes=True)


def _rejections() -> Iterator[Case]:
    makers: dict[str, Callable[[], Any]] = {
        "raw payload": lambda: b"\x89PNG",
        "payload as merge key": lambda: ObservationUnitRef("lamp", "on"),
        "efferent unit": lambda: unit("motor:arm", "raise"),
    }
    for name, make in makers.items():
        try:
            verdict = compare_expected_to_observation(build_expected_observation_frame([]), [make()]).verdict.value
        except (TypeError, ValueError):
            verdict = _REJECTED
        yield {"name": name, "expected_verdict": _REJECTED, "verdict": verdict}


def _probed(name: str, wanted: Verdict, effect: Effect, act: Callable[..., object], *inputs: Any) -> Case:
    """These keep their residual and not their hashes, which cover modification times."""
    expected = build_expected_observation_frame(effect.expect({}))
    act(*inputs)
    return _case(name, wanted, compare_expected_to_observation(expected, effect.observe({})), hashes=False)


def _write(root: Path, files: dict[str, bytes]) -> None:
    root.mkdir(exist_ok=True)
    for name, data in files.items():
        (root / name).write_bytes(data)


def _execute(database: Path, script: str) -> None:
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)


def _world(folder: Path) -> Iterator[Case]:
    files: dict[str, tuple[Verdict, dict[str, bytes]]] = {
        "file written": (Verdict.SUPPORTED, {"a.txt": b"42"}),
        "file never written": (Verdict.FALSIFIED, {}),
        "wrong bytes": (Verdict.FALSIFIED, {"a.txt": b"24"}),
        "second file touched": (Verdict.FALSIFIED, {"a.txt": b"42", "b.txt": b"new"}),
    }
    for name, (wanted, written) in files.items():
        root = folder / name
        _write(root, {"b.txt": b"old"})
        yield _probed(name, wanted, Directory(root, lambda _: {"a.txt": "42"}), _write, root, written)
    database = folder / "shop.db"
    query = SqliteQuery(database, "select who, amount from refunds", adds=lambda _: [("ada", 12.5)])
    for name, wanted, copies in (
        ("row added", Verdict.SUPPORTED, 1),
        ("row never added", Verdict.FALSIFIED, 0),
        ("row added twice", Verdict.FALSIFIED, 2),
    ):
        _execute(database, "drop table if exists refunds; create table refunds (who, amount)")
        yield _probed(name, wanted, query, _execute, database, "insert into refunds values ('ada', 12.5);" * copies)


def evaluate() -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="turnkeel-") as folder:
        cases = [*_frames(), *_rejections(), *_world(Path(folder))]
    report_hash = digest(cases)
    failed = [case["name"] for case in cases if case["verdict"] != case["expected_verdict"]]
    return {
        "eval": "environment-falsification",
        "passed": not failed and report_hash == PINNED_HASH,
        "failed": failed,
        "report_hash": report_hash,
        "pinned_hash": PINNED_HASH,
        "cases": cases,
    }


@click.command("environment-falsification")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def command(as_json: bool) -> None:
    """Run the bench on fixed frames, real files and a real database. Exit 1 unless the report has its pinned hash."""
    report = evaluate()
    if as_json:
        click.echo(json.dumps(report))
    else:
        for case in report["cases"]:
            wrong = f"  (expected {case['expected_verdict']})" if case["name"] in report["failed"] else ""
            click.echo(f"{case['verdict']:<10} {case['name']}{wrong}")
        pin = "as pinned" if report["report_hash"] == PINNED_HASH else f"NOT the pinned {PINNED_HASH}"
        click.echo(f"\nreport hash {report['report_hash']}, {pin}")
    if not report["passed"]:
        raise SystemExit(1)
