"""``turnkeel audit``."""

import json
import os
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from turnkeel.actors.printing import printable
from turnkeel.bridges.review.report.kinds import KINDS, kind_of
from turnkeel.bridges.review.report.output import Stdout, refuse_overlap, store_files
from turnkeel.runtime.errors import InputError

if TYPE_CHECKING:
    from turnkeel.bridges.review.report.summary import Summary

_LACKING = {"live": "in a transcript", "calibration": "without a calibration", "flow": "without a [flow] table"}
_FILES_NAMED = 3


def _kinds(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    kinds = tuple(dict.fromkeys(kind.strip() for each in given for kind in each.split(",")))
    for kind in kinds:
        if kind != "any" and kind not in KINDS:
            raise InputError("--fail-on", f"there is no kind {kind!r}; write any, or one of {', '.join(KINDS)}")
    return kinds


@click.command("audit")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--config", metavar="F", help="The policy to audit under. Without one, tools are guessed by name.")
@click.option("--calibration", metavar="F", help="A certificate from `turnkeel calibrate`, in place of the config's.")
@click.option("--strict", is_flag=True, help="Assume nothing: apply the config exactly as enforce would.")
@click.option("--store", metavar="F", help="Also append the conversations to this journal.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line per conversation, and no summary.")
@click.option("--html", metavar="F", help="Also write the report as one self-contained page.")
@click.option(
    "--fail-on",
    metavar="KIND",
    multiple=True,
    callback=_kinds,
    help=f"Exit 1 on a finding of this kind. Repeatable. The kinds: any, {', '.join(KINDS)}.",
)
@click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(1, 256),
    help="Use N processes. By default a large input uses every core.",
)
def command(
    files: tuple[str, ...],
    config: str | None,
    calibration: str | None,
    strict: bool,
    store: str | None,
    as_json: bool,
    html: str | None,
    fail_on: tuple[str, ...],
    jobs: int | None,
) -> None:
    """Report what enforce would have done in recorded conversations.

    FILE is a transcript in any supported format, a folder of them, or - for standard input. What cannot be read is
    named on standard error, and the rest is still audited.

    Exit codes: 0 done, 1 --fail-on matched, 2 bad input.
    """
    from turnkeel.bridges.review.audit import audit, audit_fold, audited_settings
    from turnkeel.bridges.review.report.reading import reading
    from turnkeel.bridges.review.report.summary import Summary, counted
    from turnkeel.runtime.config.coverage import idle, unmatched
    from turnkeel.runtime.config.labels import LabelWatch
    from turnkeel.runtime.turn.assumptions import assumptions, strict_settings

    _check_outputs(files, [config, calibration], store, html)
    settings = audited_settings(config, calibration, _warn)
    folding = audit_fold(settings, strict=strict)
    if strict and settings.commit is None:
        _warn("with no [commit] table enforce denies every irreversible call; `turnkeel init` drafts one")
    if (jobs or 1) > 1 and folding.in_order:
        _warn("the conversations share a limit or a backstop, so one process audits them in order")
    for kind in fail_on:
        needs = KINDS[kind].needs if kind in KINDS else None
        if needs and not {"calibration": settings.identity.calibrated, "flow": settings.flow}.get(needs):
            _warn(f"--fail-on {kind} cannot match {_LACKING[needs]}")
    stdout, summary, tools, labels = Stdout(), Summary(strict=strict), set[str](), LabelWatch(settings)
    found: Counter[str] = Counter()
    named = ", ".join(files[:_FILES_NAMED]) + (" and more" if len(files) > _FILES_NAMED else "")
    with ExitStack() as stack:
        page = journal = None
        if html is not None:
            from turnkeel.bridges.review.report.page import writing_page

            page = stack.enter_context(writing_page(html))
        if store is not None:
            from turnkeel.runtime.journal.opening import open_store

            journal = stack.enter_context(open_store(store, create=True))
        # Lines that stream to a terminal show progress enough, and a bar would garble them.
        with reading(files, bar=not (as_json and os.isatty(1))) as source:
            conversations = map(labels.read, source.conversations())
            for result in audit(conversations, folding, store=journal, for_page=bool(page), jobs=jobs):
                if isinstance(result, InputError):
                    summary.add_problem(str(result))
                    source.complain(result)
                    continue
                summary.add(result.outline)
                tools.update(result.tools)
                found.update({finding["kind"] for finding in result.outline.record["findings"]})
                if page:
                    page.add(result.block)
                if as_json:
                    stdout.write(json.dumps(result.outline.record) + "\n")
                if stdout.gone and not (page or journal or fail_on):
                    break
        if not summary.conversations:
            raise InputError(named, "no conversation could be read, so nothing was audited")
        if page:
            page.finish(summary, "standard input" if named == "-" else named)
    for warning in [*idle(strict_settings(settings)), *unmatched(settings, tools), *labels.warnings()]:
        _warn(warning)
    guessed = any(tally.guessed or tally.by_call for tally in summary.tools.values())
    assumed = list(assumptions(settings, strict=strict, guessed=guessed)) if summary.calls else []
    if as_json:
        for assumption in assumed if config is not None and not strict else ():
            click.echo(f"assumed: {assumption}", err=True)
    else:
        from turnkeel.bridges.review.report.console import render

        stdout.write(render(summary, list(_advice(summary, files, config, html)), assumed))
    failed = [kind for kind in found if kind in fail_on or "any" in fail_on]
    for kind in sorted(failed, key=lambda kind: (-kind_of(kind).weight, -found[kind], kind)):
        click.echo(f"failed: {kind} in {counted(found[kind], 'conversation')}", err=True)
    if summary.unread or failed:
        raise click.exceptions.Exit(2 if summary.unread else 1)


def _warn(message: str) -> None:
    click.echo(f"warning: {printable(message)}", err=True)


def _check_outputs(files: Sequence[str], settings: Sequence[str | None], store: str | None, html: str | None) -> None:
    if store is not None:
        refuse_overlap("--store", store, [*files, *settings])
    if html is not None:
        from turnkeel.bridges.review.report.page import is_report

        refuse_overlap("--html", html, [*files, *settings, *store_files(store)])
        page = Path(os.path.realpath(html))
        if (
            os.path.isfile(page)
            and not is_report(html)
            and any(page.is_relative_to(os.path.realpath(f)) for f in files)
        ):
            raise InputError(html, "this file is in a folder that is being audited; give --html another path")


def _advice(
    summary: "Summary", files: Sequence[str], config: str | None, html: str | None
) -> Iterator[tuple[str, str]]:
    inputs = shlex.join(files) if len(files) <= _FILES_NAMED and "-" not in files else "FILE..."
    options = "" if config is None else f" --config {shlex.quote(config)}"
    if html is None:
        yield "See each finding in its conversation:", f"turnkeel audit {inputs}{options} --html report.html"
    else:
        yield "Open the report in a browser:", Path(html).absolute().as_uri()
    if config is None and summary.tools:
        yield "Draft a config, and correct the guesses in it:", f"turnkeel init {inputs} --out turnkeel.toml"
    if config is not None and not summary.strict:
        yield "See what enforce would do, with nothing assumed:", f"turnkeel audit {inputs}{options} --strict"
    if not summary.calibrated:
        line = f"turnkeel calibrate BENIGN_FILE...{options} --false-alarm 0.05 --out calibration.json"
        yield "Calibrate the identity gate on conversations that went well:", line
