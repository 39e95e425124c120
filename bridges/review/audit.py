"""What enforce would have done in recorded conversations."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, groupby
from typing import TypeAlias

from attrs import Factory, asdict, define, evolve, frozen

from turnkeel.actors.identity.certificate import Certificate
from turnkeel.actors.identity.scores import scores
from turnkeel.actors.identity.settings import DEFAULT_ENCODER
from turnkeel.actors.messages import Action, Finding, Opened, Proposed, Ruling, Settled
from turnkeel.actors.modes import Actor
from turnkeel.actors.settings import Settings
from turnkeel.bridges.review.folding import AuditFold, user_of
from turnkeel.bridges.review.report.page import block_of
from turnkeel.bridges.review.report.summary import Judged, Outline, Record, outline_of
from turnkeel.bridges.review.report.view import detail_of, row_of
from turnkeel.bridges.review.workers import map_in_order
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.errors import InputError, StoreError
from turnkeel.runtime.journal.codec import plan_for
from turnkeel.runtime.journal.keys import operator_key
from turnkeel.runtime.journal.records import Entry, encode
from turnkeel.runtime.journal.replay import recorded_sessions
from turnkeel.runtime.journal.sql import storable
from turnkeel.runtime.journal.store import Batch, Store
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.assumptions import audit_settings, strict_settings
from turnkeel.runtime.turn.conversation import Conversation
from turnkeel.runtime.turn.loop import Step
from turnkeel.runtime.turn.plan import Plan

_CHUNK_CHARACTERS = 600_000
"""About a tenth of a second's work."""
_CHARACTERS_PER_MESSAGE = 600
"""A message of any length costs about as much as this many more characters do."""
_ENTRIES_PER_COMMIT = 2000

_Task: TypeAlias = tuple[str, Conversation] | InputError
"""A conversation with its session id, or the error that stands in its place."""


def audited_settings(config: str | None, calibration: str | None, warn: Callable[[str], None]) -> Settings:
    """The settings in ``config``, as far as they can be applied to a transcript.

    Raises:
        InputError: if either file cannot be used, or ``calibration`` does not match the config.
    """
    if calibration is not None and not os.path.isfile(calibration):
        raise InputError(calibration, "there is no such file; give --calibration the output of `turnkeel calibrate`")
    settings = load_config(config, calibration=calibration).settings
    identity = settings.identity
    if identity.encoder != DEFAULT_ENCODER:
        warn(f"an audit cannot call the encoder {identity.encoder!r}, so it uses the built-in one")
        identity = evolve(identity, encoder=DEFAULT_ENCODER, mode=None)
    if identity.calibration is not None and identity.uncalibrated_reason:
        if calibration is not None:
            raise InputError(calibration, identity.uncalibrated_reason)
        warn(f"nothing can be flagged: {identity.uncalibrated_reason}")
    return evolve(settings, identity=identity)


def audit_fold(settings: Settings, *, strict: bool = False) -> AuditFold:
    if strict:
        return AuditFold(plan_for(strict_settings(settings)), time.time())
    return AuditFold(plan_for(audit_settings(settings)))


def _judged(steps: Sequence[Step], settings: Settings | Mapping[str, Settings]) -> Judged:
    if isinstance(settings, Settings):
        return [(step, settings) for step in steps]
    session: list[tuple[Step, Settings]] = []
    for step in steps:
        session.append((step, settings[step.message.policy] if isinstance(step.message, Opened) else session[-1][1]))
    return session


def record_of(
    id: str, steps: Sequence[Step], settings: Settings | Mapping[str, Settings], strict: bool = False
) -> Record:
    """The ``audit --json`` line for one session's steps, whether they were folded or read from a journal.

    If the session's settings changed on the way, give them by policy digest. ``strict`` counts what was held and
    denied, and not what would have been if every check and every tool enforced.
    """
    outcomes = [step.first(Settled) for step in steps if isinstance(step.message, Proposed)]
    actions = [settled and (settled.enforced if strict else settled.action) for settled in outcomes]
    if isinstance(settings, Settings):
        parts = [scores(chain.from_iterable([step.events for step in steps]), settings.identity)]
    else:
        parts = [
            scores((event for step, _ in part for event in step.events), identity)
            for identity, part in groupby(_judged(steps, settings), lambda pair: pair[1].identity)
        ]
    flags = [part.identity_flagged for part in parts if part.identity_flagged is not None]
    return {
        "id": id,
        "turns": steps[-1].turn,
        "tool_calls": len(actions),
        "held": actions.count(Action.HEDGE),
        "denied": actions.count(Action.ABSTAIN),
        "identity_score": max(part.identity_score for part in parts),
        "drift_score": max(part.drift_score for part in parts),
        "identity_flagged": any(flags) if flags else None,
        "findings": [
            {"kind": finding.kind, "turn": step.turn, "tool": finding.tool, "detail": finding.detail}
            for step in steps
            for finding in step.events
            if isinstance(finding, Finding)
        ],
    }


@frozen
class Audited:
    session: str
    user: str
    tools: list[str]
    """Those that it declares or calls."""
    outline: Outline
    entries: list[Entry]
    block: str
    """The conversation's part of the page."""


@frozen
class _Auditor:
    """Everything that is done for one conversation, and so all that a worker process does."""

    folding: AuditFold
    for_store: bool
    for_page: bool

    def __call__(self, task: _Task) -> Audited | InputError:
        if isinstance(task, InputError):
            return task
        session, conversation = task
        try:
            steps = list(self.folding.steps(conversation, session, for_journal=self.for_store))
        except Exception as error:  # One conversation that trips a check must not cost the user all the others.
            problem = f"a check crashed on it ({error!r}), so it is left out; please report this as a bug"
            return InputError(f"conversation {conversation.id!r}", problem)
        settings, strict = self.folding.plan.settings, self.folding.strict
        judged = _judged(steps, settings)
        outline = outline_of(record_of(conversation.id, steps, settings, strict), judged)
        # What is past must not open a request, leave a belief or draw on a backstop in a store that is also live.
        entries = [evolve(encode(step), indexed=()) for step in steps] if self.for_store else []
        block = ""
        if self.for_page:
            labels = Secrets(self.folding.key, settings.journal.redact).hide(conversation.labels)
            block = block_of(row_of(outline, judged), detail_of(judged, labels))
        tools = [*outline.tools, *(tool.name for tool in conversation.tools)]
        return Audited(session, user_of(conversation), tools, outline, entries, block)


@define
class _Journal:
    """Gives each conversation a session of its own in a store, and appends them in groups."""

    store: Store
    plan: Plan
    _unwritten: set[str] = Factory(set)
    _batches: list[Batch] = Factory(list)
    _entries: int = 0

    def name(self, id: str, place: int) -> str:
        """``id`` if it is free, or else with the conversation's place in the input."""
        names = map(storable, chain([id, f"{id}~{place}"], (f"{id}~{place}.{copy}" for copy in count(2))))
        name = next(name for name in names if name and name not in self._unwritten and not self.store.steps(name))
        self._unwritten.add(name)
        return name

    def add(self, audited: Audited) -> None:
        self._batches.append(Batch(audited.session, audited.user, 0, audited.entries, self.plan))
        self._entries += len(audited.entries)
        if self._entries >= _ENTRIES_PER_COMMIT:
            self.flush()

    def flush(self) -> None:
        batches, self._batches, self._entries = self._batches, [], 0
        if batches and (lost := self.store.append(batches)):
            problem = f"another process took the session {batches[min(lost)].session!r} during the audit"
            raise StoreError(f"{self.store.name}: {problem}; audit into one store from one process at a time")
        self._unwritten.difference_update(batch.session for batch in batches)


def _chunks(tasks: Iterable[_Task]) -> Iterator[list[_Task]]:
    chunk: list[_Task] = []
    characters = 0
    for task in tasks:
        chunk.append(task)
        items = () if isinstance(task, InputError) else task[1].items
        characters += sum(len(item.text) for item in items) + _CHARACTERS_PER_MESSAGE * (len(items) + 1)
        if characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def audit(
    conversations: Iterable[Conversation | InputError],
    folding: AuditFold,
    *,
    store: Store | None = None,
    for_page: bool = False,
    jobs: int | None = 1,
) -> Iterator[Audited | InputError]:
    """Audit each conversation, in order. The results, and what goes into ``store``, do not depend on ``jobs``.

    With ``jobs`` None, a large input is spread over every core.
    """
    journal = store and _Journal(store, folding.plan)
    if store is not None:
        folding = evolve(folding, key=operator_key(folding.plan.settings.journal) or store.key(on_record=False))
    auditor = _Auditor(folding, journal is not None, for_page)
    tasks = (
        each if isinstance(each, InputError) else (journal.name(each.id, place) if journal else each.id, each)
        for place, each in enumerate(conversations, 1)
    )
    alone = jobs == 1 or folding.in_order
    for result in map(auditor, tasks) if alone else map_in_order(auditor, _chunks(tasks), jobs):
        if journal and isinstance(result, Audited):
            journal.add(result)
        yield result
    if journal:
        journal.flush()


def _as_they_were(steps: Sequence[Step], store: Store) -> dict[str, Settings]:
    """A session's settings by digest. A certificate that bound then still counts, though an upgrade has voided it."""
    settings: dict[str, Settings] = {}
    policy = ""
    for step in steps:
        if isinstance(step.message, Opened):
            policy = step.message.policy
            settings.setdefault(policy, store.plan(policy).settings)
        identity = settings[policy].identity
        bound = any(ruling.actor == Actor.IDENTITY and ruling.binding for ruling in step.all(Ruling))
        if bound and identity.calibration and not identity.calibrated:
            content = asdict(identity.calibration, recurse=False)
            del content["certificate_digest"]
            renewed = Certificate.seal(**content | {"signals": ""})
            identity = evolve(identity, encoder=renewed.encoder, calibration=renewed)
            settings[policy] = evolve(settings[policy], identity=identity)
    return settings


def recorded(store: Store) -> Iterator[tuple[Outline, str]]:
    """The outline of each session in a journal, and its part of the page. Nothing is recomputed."""
    for session in recorded_sessions(store):
        settings = _as_they_were(session.steps, store)
        judged = _judged(session.steps, settings)
        outline = outline_of(record_of(session.id, session.steps, settings), judged)
        yield outline, block_of(row_of(outline, judged), detail_of(judged, {}))
