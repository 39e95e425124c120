"""How many questions the loop asks on first and repeat tasks, over Schema-Guided Dialogue.

Each dialogue is one user, each intent a task class, and each of the source's service calls a task. Every slot of a
transactional intent is irreversible. All of it runs through a live keel under enforce.
"""

import gzip
import json
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import trio
from attrs import Factory, define, evolve, frozen

from turnkeel.actors.clarify.settings import ASSUMED_CONTEXT
from turnkeel.actors.modes import Mode, Switch
from turnkeel.bridges.keel import Keel
from turnkeel.runtime.api.session import Session
from turnkeel.runtime.api.tasks import Slot, TaskClass
from turnkeel.runtime.config.loading import Config, load_config
from turnkeel.runtime.errors import Denied, InputError, NeedsConfirmation

PHASES = {
    "first": "the user's first task of a class",
    "revised": "a later one in the dialogue; the user says what changed",
    "repeat": "the last one again, in a new session; the user says nothing",
}
_FAILURES = ("remembered_but_asked", "irreversible_from_memory", "wrong_arguments")


@frozen
class Wish:
    """A task, with the value that its user wants in each slot."""

    kind: TaskClass
    values: dict[str, Any]


@define
class QuestionTally:
    phases: dict[str, Counter[str]] = Factory(lambda: {phase: Counter() for phase in PHASES})
    checks: Counter[str] = Factory(Counter)


def _read(path: Path) -> Any:
    try:
        data = path.read_bytes()
        return json.loads(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
    except (OSError, ValueError, EOFError, RecursionError, zlib.error) as error:
        where = f"{path}:{error.lineno}" if isinstance(error, json.JSONDecodeError) else str(path)
        raise InputError(where, f"it cannot be read as JSON ({error}); use the data set's own file") from None


def _task_classes(schema: Any) -> Iterator[TaskClass]:
    for service in schema:
        for intent in service["intents"]:
            final = intent["is_transactional"] is True
            slots = [Slot(name, irreversible=final) for name in intent["required_slots"]]
            slots += [Slot(name, irreversible=final, default=value) for name, value in intent["optional_slots"].items()]
            outcome = {"the service got every slot": lambda result, arguments: result == arguments}
            yield TaskClass(f"{service['service_name']}.{intent['name']}", slots, outcome=outcome)


def _wishes(dialogue: Any, classes: dict[str, TaskClass]) -> Iterator[Wish]:
    for turn in dialogue["turns"]:
        for frame in turn["frames"]:
            if call := frame.get("service_call"):
                kind, given = classes[f"{frame['service']}.{call['method']}"], call["parameters"]
                values = {
                    slot.name: given[slot.name] if slot.critical else given.get(slot.name, slot.default)
                    for slot in kind.slots
                }
                yield Wish(kind, values)


def read_corpus(folder: Path) -> list[list[Wish]]:
    """Each dialogue's tasks, in order."""
    path, files = folder / "schema.json", sorted(folder.glob("dialogues_*.json*"))
    if not path.is_file() or not files:
        raise InputError(str(folder), "name a folder that holds schema.json and dialogues_*.json, gzipped or not")
    try:
        classes = {kind.name: kind for kind in _task_classes(_read(path))}
        corpus = []
        for path in files:
            corpus += [list(_wishes(dialogue, classes)) for dialogue in _read(path)]
    except KeyError as error:
        raise InputError(
            str(path), f"{error} is missing from it or from the schema; use the data set's files"
        ) from None
    except (TypeError, AttributeError, ValueError) as error:
        raise InputError(str(path), f"it is not in the Schema-Guided Dialogue format ({error!r})") from None
    if not any(corpus):
        raise InputError(str(folder), "no dialogue has a service_call, so there is no task to run")
    return corpus


async def _perform(session: Session, wish: Wish, last: dict[str, Any] | None, tally: QuestionTally, phase: str) -> None:
    """The user volunteers only what no question would bring out, and answers whatever is asked."""
    kind, slots = wish.kind, wish.kind.slots
    assumed = last or {slot.name: wish.values[slot.name] if slot.critical else slot.default for slot in slots}
    volunteered = {name: value for name, value in wish.values.items() if value != assumed[name]}
    task = session.task(kind)
    questions = (await task.start(**volunteered)).questions
    answers = {question.slot: wish.values[question.slot] for question in questions}
    if answers:
        await task.answer(**answers)
    try:
        attempt = await task.run(dict)
        right = attempt.done and attempt.result == wish.values
    except (NeedsConfirmation, Denied):
        right = False

    counts, checks = tally.phases[phase], tally.checks
    counts["tasks"] += 1
    counts["ask_everything"] += len(slots) - len(volunteered)
    counts["asked"] += len(questions)
    for question in questions:
        counts["irreversible" if question.irreversible else "reversible"] += 1
        counts["offered_right"] += question.offered == answers[question.slot]
        checks["remembered_but_asked"] += last is not None and not question.irreversible
    given = volunteered.keys() | answers.keys()
    checks["irreversible_from_memory"] += sum(slot.irreversible and slot.name not in given for slot in slots)
    checks["wrong_arguments"] += not right


def _config(store: Path) -> Config:
    config = load_config(None, mode="enforce", store=store)
    settings, off = config.settings, Mode.OFF
    identity, drive = evolve(settings.identity, mode=off), evolve(settings.drive, mode=off)
    settings = evolve(
        settings, timeout=300.0, commit=ASSUMED_CONTEXT, identity=identity, drive=drive, bench=Switch(mode=off)
    )
    return evolve(config, settings=settings)


async def _play(keel: Keel, users: Iterator[tuple[int, list[Wish]]], tally: QuestionTally) -> None:
    for number, wishes in users:
        user, latest = f"user-{number}", dict[str, Wish]()
        for wish in wishes:
            last = latest.get(wish.kind.name)
            session = keel.session(f"{user}-dialogue", user=user)
            await _perform(session, wish, last.values if last else None, tally, "revised" if last else "first")
            latest[wish.kind.name] = wish
        for wish in latest.values():
            await _perform(keel.session(f"{user}-later", user=user), wish, wish.values, tally, "repeat")


async def _play_all(corpus: list[list[Wish]], store: Path, tally: QuestionTally) -> None:
    """Users talk side by side, so that their writes share the waits for the disk."""
    users = enumerate(corpus)
    async with Keel(_config(store)) as keel, trio.open_nursery() as nursery:
        for _ in range(64):
            nursery.start_soon(_play, keel, users, tally)


def evaluate(corpus: list[list[Wish]]) -> dict[str, Any]:
    tally = QuestionTally()
    with tempfile.TemporaryDirectory(prefix="turnkeel-") as folder:
        trio.run(_play_all, corpus, Path(folder, "store.db"), tally)
    columns = ("tasks", "ask_everything", "asked", "reversible", "irreversible", "offered_right")
    return {
        "eval": "clarify",
        "passed": not any(tally.checks.values()),
        "dialogues": len(corpus),
        "task_classes": len({wish.kind.name for wishes in corpus for wish in wishes}),
        **{phase: {column: counts[column] for column in columns} for phase, counts in tally.phases.items()},
        **{failure: tally.checks[failure] for failure in _FAILURES},
    }


def _table(report: dict[str, Any]) -> Iterator[str]:
    yield f"{report['dialogues']} dialogues, {report['task_classes']} task classes. Questions asked:\n"
    yield f"{'':8}  tasks  ask everything  the loop  reversible  irreversible  offer was right"
    for phase in PHASES:
        widths = (7, 16, 10, 12, 14, 17)
        yield f"{phase:8}" + "".join(f"{n:>{width},}" for n, width in zip(report[phase].values(), widths, strict=True))
    yield ""
    yield from (f"{phase}: {meaning}" for phase, meaning in PHASES.items())
    yield ""
    yield f"Reversible questions whose answer was remembered: {report['remembered_but_asked']}"
    yield f"Irreversible slots bound without an answer:       {report['irreversible_from_memory']}"
    yield f"Tasks that did not run with the user's values:    {report['wrong_arguments']}"


@click.command("clarify")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path), default="../shared/data/sgd")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def command(folder: Path, as_json: bool) -> None:
    """Count the questions on first and repeat tasks. FOLDER holds Schema-Guided Dialogue's schema and dialogues.

    Exit 1 if a remembered reversible slot is asked, or an irreversible one is bound without an answer.
    """
    report = evaluate(read_corpus(folder))
    click.echo(json.dumps(report) if as_json else "\n".join(_table(report)))
    if not report["passed"]:
        raise SystemExit(1)
