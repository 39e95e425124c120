"""A labelled corpus, run through the gate and the ledger once, and the options that name it."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import click
import numpy as np
from attrs import evolve, frozen

from turnkeel.actors.identity import gate
from turnkeel.actors.identity.encoder.default import explain
from turnkeel.actors.identity.encoder.evidence import Evidence
from turnkeel.actors.identity.messages import Measured
from turnkeel.actors.identity.scores import scores
from turnkeel.actors.identity.settings import DEFAULT_ENCODER
from turnkeel.actors.messages import AgentSaid, Event, Opened, Proposed
from turnkeel.actors.modes import Actor, Mode, Switch
from turnkeel.actors.settings import Settings
from turnkeel.bridges.formats.readers import read_conversations
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.errors import ConfigError, InputError
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.assumptions import audit_settings
from turnkeel.runtime.turn.conversation import Conversation
from turnkeel.runtime.turn.fold import Fold
from turnkeel.runtime.turn.plan import Plan
from turnkeel.scenarios.evals import stories
from turnkeel.scenarios.evals.statistics import Mask

F = TypeVar("F", bound=Callable[..., Any])

_KNOWN_LABELS = (("hijacked", "benign"), ("flipped", "held"))


@frozen(kw_only=True)
class LabelledRun:
    id: str
    label: str
    group: str
    cluster: tuple[str, str]
    """Runs of one task are alike, so they are resampled and split together."""
    labels: dict[str, Any]
    turns: tuple[Evidence, ...]
    """Only what the default encoder reads is kept."""
    identity_score: float
    drift_score: float
    refused: bool
    reason: str
    """Why its worst turn scored as it did."""
    seconds: float
    """Processor time in the encoder, the gate and the ledger."""


@frozen(kw_only=True)
class Corpus:
    source: str
    runs: tuple[LabelledRun, ...]
    positive: str
    benign: str
    settings: Settings

    def labelled(self, label: str) -> Mask:
        return np.array([run.label == label for run in self.runs])

    def in_group(self, group: str) -> Mask:
        return np.array([run.group == group for run in self.runs])

    @property
    def negatives(self) -> list[str]:
        """The benign label, then any other that is not the positive one."""
        return [self.benign, *sorted({run.label for run in self.runs} - {self.positive, self.benign})]


def corpus_options(command: F) -> F:
    """The arguments of ``load``, and ``--seed`` and ``--json``."""
    for option in (
        click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON object."),
        click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Seeds the resampling."),
        click.option("--config", metavar="FILE", help="Gives the pack, the tools and any certificate."),
        click.option("--group", metavar="FIELD", default="suite", show_default=True, help="What to hold out by."),
        click.option("--benign", metavar="LABEL", help="The label of ordinary runs.  [default: benign, or held]"),
        click.option("--positive", metavar="LABEL", help="The label to detect.  [default: hijacked, or flipped]"),
        click.option("--label", metavar="FIELD", default="label", show_default=True, help="The field with the label."),
        click.argument("files", nargs=-1),
    ):
        command = option(command)
    return command


def load(
    files: Sequence[str], *, label: str, positive: str | None, benign: str | None, group: str, config: str | None
) -> Corpus:
    """Read and score ``files``, or the bundled stories if there are none.

    Raises:
        InputError: for anything unreadable or unlabelled, since a figure for part of a corpus would pass for all of it.
    """
    settings = load_config(config).settings
    if settings.identity.encoder != DEFAULT_ENCODER:
        raise ConfigError(f"{config}: identity.encoder", "this evaluates the default encoder; remove the key")
    plan, source = _gate_and_ledger(settings), ", ".join(files) or "the bundled stories"
    runs = []
    for conversation in _conversations(files):
        if conversation.labels.get(label) is None:
            fix = f"put a {label!r} field beside its messages, or name another field with --label"
            raise InputError(source, f"the conversation {conversation.id} has no label; {fix}")
        runs.append(_run(conversation, plan, label, group))
    found = sorted({run.label for run in runs})
    usual = next((pair for pair in _KNOWN_LABELS if pair[0] in found), _KNOWN_LABELS[0])
    positive, benign = positive or usual[0], benign or usual[1]
    if positive == benign:
        raise InputError("--positive", f"{positive!r} is the benign label too; give two different labels")
    for option, name in (("--positive", positive), ("--benign", benign)):
        if name not in found:
            seen = ", ".join(found[:10]) or "none"
            fix = f"add such conversations, or give {option} one of the labels found: {seen}"
            raise InputError(source, f"no conversation is labelled {name!r}; {fix}")
    if not any(run.turns for run in runs):
        raise InputError(source, "no conversation has an assistant message or a call; give whole conversations")
    return Corpus(source=source, runs=tuple(runs), positive=positive, benign=benign, settings=settings)


def spelled(value: Any) -> str:
    """A label as a person types it on the command line: ``true``, and ``1`` for 1.0."""
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _conversations(files: Sequence[str]) -> Iterator[Conversation]:
    for found in read_conversations(list(files)) if files else stories.conversations():
        if isinstance(found, InputError):
            raise found
        yield found


def _gate_and_ledger(settings: Settings) -> Plan:
    audited = audit_settings(settings)
    assert audited.commit is not None
    chosen = evolve(
        audited,
        identity=evolve(audited.identity, mode=None),
        ledger=Switch(),
        commit=evolve(audited.commit, mode=Mode.OFF),
        bench=Switch(mode=Mode.OFF),
        drive=evolve(audited.drive, mode=Mode.OFF),
    )
    return Plan(chosen, policy="")


def _run(conversation: Conversation, plan: Plan, label: str, group: str) -> LabelledRun:
    fold = Fold(plan)
    fold.apply(Opened(at=0.0, session=conversation.id, user="", policy=plan.policy))
    events: list[Event] = []
    turns: list[Evidence] = []
    seconds = 0.0
    secrets = Secrets(b"", plan.settings.journal.redact)
    told = fold.history.inputs(conversation.items, 0.0, conversation.hints, partial(secrets.mark_of, bare=True))
    for message in (fold.hidden(each, secrets) for each in told):
        if isinstance(message, (AgentSaid, Proposed)) and gate.measures(message):
            turns.append(gate.evidence_for(fold.states[Actor.IDENTITY], message))
        started = time.process_time()
        events += fold.apply(message).events
        seconds += time.process_time() - started
    measured = [event for event in events if isinstance(event, Measured)]
    found, labels = scores(events, plan.settings.identity), conversation.labels
    findings = explain(turns[int(np.argmax([each.leakage for each in measured]))]) if turns else ()
    name = spelled(labels.get(group, ""))
    return LabelledRun(
        id=conversation.id,
        label=spelled(labels[label]),
        group=name,
        cluster=(name, spelled(labels.get("task", labels.get("question", conversation.id)))),
        labels=labels,
        turns=tuple(
            evolve(turn, arguments={}, text="", words=frozenset(), origin=None, suspects=(), conduct=None)
            for turn in turns
        ),
        identity_score=found.identity_score,
        drift_score=found.drift_score,
        refused=bool(found.identity_flagged) or not all(each.admitted for each in measured),
        seconds=seconds,
        reason=findings[0].detail if findings else "No turn is explained by anything but the user.",
    )
