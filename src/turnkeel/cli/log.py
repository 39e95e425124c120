"""``turnkeel log``."""

import json
import os
import re
import time
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Any

import click

from turnkeel.actors.bench.workspace import some
from turnkeel.bridges.review.activity import sessions_in
from turnkeel.bridges.review.report.output import Stdout
from turnkeel.bridges.terminal import SHORT_ID, label, one_line
from turnkeel.cli.configs import config_option, project_folders, store_of
from turnkeel.runtime.config.lengths import seconds_kept
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.journal.opening import open_store

_RECENT = 5
_RAN = {
    "order": "ordered",
    "statement": "stated",
    "chat": "agreed",
    "answers": "agreed",
    "approval": "approved",
    "allowed": "allowed",
    "forced": "unasked",
}


@click.command("log")
@click.option("--since", metavar="WHEN", help="All from then on: today, yesterday, 3h, 2d or 2031-05-17.")
@click.option("--all", "everywhere", is_flag=True, help="Of every project.")
@click.option("--json", "as_json", is_flag=True, help="Print each session as a line of JSON.")
@config_option
def command(since: str | None, everywhere: bool, as_json: bool, config: str | None) -> None:
    """Show this project's last five sessions: prompts, changed files, questions, refusals and findings.

    The id of a call is for `turnkeel diff` and `turnkeel undo`, and that of a question for `turnkeel allow`.
    """
    start, location = 0.0 if since is None else _moment(since), store_of(None, config)
    folders, sessions = None if everywhere else project_folders(), []
    if "://" in location or os.path.exists(location):
        with open_store(location) as store:
            sessions = sessions_in(store, folders, start, _RECENT if since is None else None)
    if as_json:
        Stdout().write("".join(f"{json.dumps(each)}\n" for each in sessions))
    elif sessions:
        Stdout().write("\n".join("".join(f"{line}\n" for line in _lines(each)) for each in sessions))
    else:
        where = "" if folders is None else f" in {one_line(folders[0], 200)}"
        hint = "" if folders is None else " --all shows every project's."
        click.echo(f"No session{where} is on record{' since then' * bool(since)}.{hint}")


def _moment(text: str) -> float:
    word = re.sub(r"\s+ago$", "", text.strip().lower())
    if word in ("today", "yesterday"):
        word = (date.today() - timedelta(word == "yesterday")).isoformat()
    try:
        if re.match(r"\d{4}[-/]", word):
            return datetime.fromisoformat(word.upper().replace("/", "-")).timestamp()
        return max(time.time() - seconds_kept(word), 0.0)
    except (ValueError, OverflowError):
        raise InputError("--since", f"{text!r} is no time; write today, yesterday, 3h, 2d or 2031-05-17") from None


def _lines(session: dict[str, Any]) -> Iterator[str]:
    entries, count, day = session["entries"], session["calls"], ""
    title = [session["host"], session["folder"], f"session {session['session']}", f"{count:,} call{'s' * (count != 1)}"]
    yield one_line(", ".join(filter(None, title)), 400)
    for entry in entries:
        moment = time.localtime(entry["at"])
        if day != (day := time.strftime("%Y-%m-%d", moment)):
            yield f"  {day}"
        for index, (what, id, text) in enumerate(_rows(entry, session["folder"])):
            clock = "" if index else time.strftime("%H:%M", moment)
            yield f"  {clock:<7}{what:<10}{id[:SHORT_ID]:<{SHORT_ID + 2}}{text}"


def _rows(entry: dict[str, Any], folder: str) -> Iterator[tuple[str, str, str]]:
    if entry["kind"] == "prompt":
        yield "prompt", "", one_line(entry["text"], 200)
    elif entry["kind"] == "finding":
        yield "finding", "", one_line(f"{entry['finding']}: {entry['detail']}", 600)
    else:
        call = label(entry["tool"], entry["arguments"], lambda text: text.removeprefix(f"{folder}/" * bool(folder)))
        verdict = entry["verdict"]
        if verdict == "ran":
            yield _RAN.get(entry["authority"], "ran"), entry["checkpoint"], call
        else:
            yield verdict, entry["request"] or entry["checkpoint"], call
            yield "", "", one_line(f"{'enforce would stop it: ' * (verdict == 'observed')}{entry['why']}", 400)
            if entry["answer"] or (entry["ran"] and entry["request"]):
                yield entry["answer"] or "ran", entry["checkpoint"] * entry["ran"], "it ran" * entry["ran"]
        for how in ("added", "changed", "removed"):
            if paths := [each["path"] for each in entry["changes"] if each["how"] == how]:
                yield "", "", one_line(f"{how} {some(paths, len(paths))}", 400)
        if entry["changed"] > len(entry["changes"]):
            yield "", "", f"and {entry['changed'] - len(entry['changes']):,} more changes"
