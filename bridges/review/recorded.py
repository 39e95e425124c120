"""``turnkeel report``: the sessions of a journal as parts of the report."""

from collections.abc import Iterator, Sequence

from attrs import asdict, evolve

from turnkeel.actors.identity.certificate import Certificate
from turnkeel.actors.messages import Opened, Ruling
from turnkeel.actors.modes import Actor
from turnkeel.actors.settings import Settings
from turnkeel.bridges.review.audit import judged_under, record_of
from turnkeel.bridges.review.report.page import block_of
from turnkeel.bridges.review.report.summary import Outline, outline_of
from turnkeel.bridges.review.report.view import view_of
from turnkeel.runtime.journal.replay import recorded_sessions
from turnkeel.runtime.journal.store import Store
from turnkeel.runtime.turn.loop import Step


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
        judged = judged_under(session.steps, settings)
        outline = outline_of(record_of(session.id, session.steps, settings), judged, live=True)
        yield outline, block_of(*view_of(outline, judged, {}))
