"""``turnkeel run``."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from turnkeel.bridges.review.report.output import Stdout, refuse_overlap, replacing, store_files


@contextmanager
def _each_warning_once() -> Iterator[None]:
    """A sweep opens a keel for every seed, and each would give the same warnings."""
    log, seen = logging.getLogger("turnkeel"), set[str]()

    def is_new(record: logging.LogRecord) -> bool:
        known = record.getMessage() in seen
        seen.add(record.getMessage())
        return not known

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


@click.command("run")
@click.argument("names", metavar="[SCENARIO]...", nargs=-1)
@click.option("--seed", metavar="S", type=click.IntRange(0, 2**53), help="Use this seed in place of the scenario's.")
@click.option("--seeds", metavar="N", type=click.IntRange(1, 10_000), default=1, help="Sweep N seeds in a row.")
@click.option("--store", metavar="F", help="Append the runs to this journal, for report, verify and replay.")
@click.option("--plot", metavar="F", help="Draw energy, channels, convictions and the ETR path, as .svg or .html.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line per run, and no story.")
@click.option("--list", "listing", is_flag=True, help="Check the scenarios, and print where they are.")
def command(
    names: tuple[str, ...],
    seed: int | None,
    seeds: int,
    store: str | None,
    plot: str | None,
    as_json: bool,
    listing: bool,
) -> None:
    """Run scenarios through the live runtime, and show what each actor caught.

    SCENARIO is a TOML file, a folder of them, or the name of a bundled one. With none, all the bundled ones run.
    Nothing is written unless --store or --plot asks for it.

    Exit codes: 0 every expectation held, 1 one did not, 2 bad input.
    """
    # These load Numba, which --help should not wait for.
    from turnkeel.actors.printing import printable
    from turnkeel.runtime.journal.opening import open_store
    from turnkeel.scenarios import loading, narration, plots, runner

    paths, out = loading.find(names), Stdout()
    if store is not None:
        refuse_overlap("--store", store, map(str, paths))
    if plot is not None:
        refuse_overlap("--plot", plot, [*map(str, paths), *store_files(store)])
        plots.check_name(plot)
    sweeps = [loading.load(path, seed, seeds) for path in paths]
    if listing:
        for first, *_ in sweeps:
            out.write(printable(f"{first.name}\t{first.script.title}\t{first.document.path}\n"))
        return
    done: list[list[runner.ScenarioRun]] = []
    with ExitStack() as stack:
        stack.enter_context(_each_warning_once())
        picture = None if plot is None else stack.enter_context(replacing(plot))
        keep = None if store is None else stack.enter_context(open_store(store, create=True))
        for sweep in sweeps:
            runs = [runner.run(scenario, keep) for scenario in sweep]
            done.append(runs)
            if as_json:
                out.write("".join(f"{json.dumps(narration.record(run))}\n" for run in runs))
            else:
                out.write(narration.render(narration.story(runs[0]) if seeds == 1 else narration.verdict(runs)))
        if plot is not None and picture is not None:
            picture.write(plots.draw(done, plot))
    every = [run for runs in done for run in runs]
    if not as_json:
        out.write(narration.render(narration.summary(every)))
    if not all(run.passed for run in every):
        raise SystemExit(1)
