"""What enforce would have done in recorded conversations."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import TYPE_CHECKING, TypeAlias

from attrs import evolve, frozen

from turnkeel.actors.identity.scores import scores
from turnkeel.actors.identity.settings import DEFAULT_ENCODER
from turnkeel.actors.messages import Action, Finding, Opened, Proposed, Settled
from turnkeel.actors.settings import Settings
from turnkeel.bridges.review.folding import AuditFold, user_of
from turnkeel.bridges.review.report.kinds import UNCONFIRMED
from turnkeel.bridges.review.report.summary import Judged, Outline, Record, is_listed, outline_of
from turnkeel.bridges.review.workers import map_in_order
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.journal.codec import plan_for
from turnkeel.runtime.journal.keys import operator_key
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.assumptions import audit_settings, strict_settings
from turnkeel.runtime.turn.conversation import Conversation
from turnkeel.runtime.turn.loop import Step

if TYPE_CHECKING:
    from turnkeel.runtime.journal.records import Entry
    from turnkeel.runtime.journal.store import Store

_CHUNK_CHARACTERS = 600_000
"""About a tenth of a second's work."""
_CHARACTERS_PER_MESSAGE = 600
"""A message of any length costs about as much as this many more characters do."""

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


def judged_under(steps: Sequence[Step], settings: Settings | Mapping[str, Settings]) -> Judged:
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
    session = judged_under(steps, settings)
    if isinstance(settings, Settings):
        parts = [scores(chain.from_iterable([step.events for step in steps]), settings.identity)]
    else:
        parts = [
            scores((event for step, _ in part for event in step.events), identity)
            for identity, part in groupby(session, lambda pair: pair[1].identity)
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
            _finding(finding, step.turn)
            for step, in_force in session
            for finding in step.events
            if isinstance(finding, Finding) and is_listed(finding, step, in_force)
        ],
    }


def _finding(finding: Finding, turn: int) -> Record:
    told = {"kind": finding.kind, "turn": turn, "tool": finding.tool, "detail": finding.detail}
    return told | {"consent": finding.consent or "none"} if finding.kind == UNCONFIRMED else told


@frozen
class Audited:
    session: str
    user: str
    tools: list[str]
    """Those that it declares or calls."""
    outline: Outline
    entries: "list[Entry]"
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
        judged = judged_under(steps, settings)
        outline = outline_of(record_of(conversation.id, steps, settings, strict), judged)
        entries, block = [], ""
        if self.for_store:
            from turnkeel.bridges.review.storing import entry_of

            entries = list(map(entry_of, steps))
        if self.for_page:
            from turnkeel.bridges.review.report.page import block_of
            from turnkeel.bridges.review.report.view import view_of

            labels = Secrets(self.folding.key, settings.journal.redact).hide(conversation.labels)
            block = block_of(*view_of(outline, judged, labels))
        tools = [*outline.tools, *(tool.name for tool in conversation.tools)]
        return Audited(session, user_of(conversation), tools, outline, entries, block)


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
    store: "Store | None" = None,
    for_page: bool = False,
    jobs: int | None = 1,
) -> Iterator[Audited | InputError]:
    """Audit each conversation, in order. The results, and what goes into ``store``, do not depend on ``jobs``.

    With ``jobs`` None, a large input is spread over every core.
    """
    journal = None
    if store is not None:
        from turnkeel.bridges.review.storing import AuditJournal

        journal = AuditJournal(store, folding.plan)
        folding = evolve(folding, key=operator_key(folding.plan.settings.journal) or store.key(on_record=False))
    auditor = _Auditor(folding, journal is not None, for_page)
    tasks = (
        each if isinstance(each, InputError) else (journal.name(each.id, place) if journal else each.id, each)
        for place, each in enumerate(conversations, 1)
    )
    alone = jobs == 1 or folding.in_order
    for result in map(auditor, tasks) if alone else map_in_order(auditor, _chunks(tasks), jobs):
        if journal and isinstance(result, Audited):
            journal.add(result.session, result.user, result.entries)
        yield result
    if journal:
        journal.flush()
