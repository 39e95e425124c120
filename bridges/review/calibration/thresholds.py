"""A certificate's thresholds, from the measurements of benign sessions.

Each session gives three statistics: its largest rotation, its largest leakage and its peak path distance. Of n
sessions, K = floor(P (n + 1)) are cut off: a tenth by rotation, most by leakage among those left, and a tenth by path,
with at least one each. Each threshold is the last value cut, and the others are derived so that they never fire first
on a sound versor. The interval that is printed for the rate is beta-binomial, and counts tasks and not runs.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from turnkeel.actors.identity import conformal, gate
from turnkeel.actors.identity.admission import frame_of, measure
from turnkeel.actors.identity.certificate import Certificate
from turnkeel.actors.identity.encoder import default
from turnkeel.actors.identity.encoder.evidence import Encoder, Evidence
from turnkeel.actors.identity.encoder.index import Index
from turnkeel.actors.identity.pack import GEOMETRY_VERSION
from turnkeel.actors.identity.policy import GATE_VERSION
from turnkeel.actors.identity.profile.habits import Profile
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.identity.versors import MalformedVersorError, read_versor
from turnkeel.actors.messages import AgentSaid, Instructed, Proposed, Returned, UserSaid
from turnkeel.actors.settings import Settings
from turnkeel.kernels.jit import Floats
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.conversation import Conversation
from turnkeel.runtime.turn.history import History


def evidence_in(conversation: Conversation, settings: Settings, *, learning: bool = False) -> Iterator[Evidence]:
    """The evidence on each turn that the gate measures. Secrets are hidden as they are live, under any key."""
    history, index, secrets = History(), Index(settings, learning=learning), Secrets(b"", settings.journal.redact)
    told = history.inputs(conversation.items, 0.0, conversation.hints, partial(secrets.mark_of, bare=True))
    for message in (secrets.hide_message(each, history.secrets) for each in told):
        if isinstance(message, (Instructed, UserSaid, Returned)):
            index.note(message)
        elif isinstance(message, (AgentSaid, Proposed)) and gate.measures(message):
            evidence = index.evidence(message)
            index.advance(message, evidence)
            yield evidence
        history.note(message, stopped=False)


def measurements(conversation: Conversation, settings: Settings, encoder: Encoder | None = None) -> Iterator[Floats]:
    """The row of each turn of ``conversation`` that the gate measures."""
    for evidence in evidence_in(conversation, settings):
        yield row_of((encoder or default).encode(evidence), settings.identity, f"conversation {conversation.id}")


def row_of(versor: object, settings: IdentitySettings, where: str) -> Floats:
    try:
        return measure(frame_of(settings.unit_axes), read_versor(versor))
    except MalformedVersorError as error:
        raise InputError(where, f"a versor is malformed ({error}); calibrate on even unit versors only") from None


def check_options(false_alarm: float, session_length: int | None) -> None:
    if not 0 < false_alarm < 1:
        raise InputError("--false-alarm", f"{false_alarm:g} is not between 0 and 1; write 0.05 for 5%")
    if session_length is not None and session_length < 1:
        raise InputError("--session-length", f"{session_length} is no length; give 1 or more")


def certify(
    sessions: Iterable[Iterable[Floats]],
    false_alarm: float,
    settings: IdentitySettings,
    session_length: int | None = None,
    source: str = "the conversations",
    *,
    profile: Profile | None = None,
    as_new_tasks: Iterable[Iterable[Floats]] = (),
    as_repeats: Iterable[Iterable[Floats]] = (),
    tasks: Sequence[str] = (),
    signals: str = "",
) -> Certificate:
    """The certificate for benign sessions, each given as its rows.

    ``tasks`` names each one's task. ``as_new_tasks`` are the sessions scored as if it were new, and ``as_repeats`` as
    if they came again word for word. The rate holds for each of these, and among the tasks that ran only once.
    """
    check_options(false_alarm, session_length)
    frame = frame_of(settings.unit_axes)
    found = [conformal.statistics(rows, frame, session_length) for rows in sessions]
    check_enough([turns for _, turns in found], false_alarm, session_length, source)
    known, runs = [values for values, _ in found], Counter(tasks)
    new, again = (
        [conformal.statistics(rows, frame, session_length)[0] for rows in scored] or known
        for scored in (as_new_tasks, as_repeats)
    )
    cuts = [conformal.cutoffs(known, false_alarm), conformal.cutoffs(again, false_alarm)]
    cuts.append(conformal.cutoffs(new, false_alarm, tasks))
    if rare := [values for values, task in zip(new, tasks, strict=False) if runs[task] == 1]:
        cuts.append(conformal.cutoffs(rare, false_alarm))
    limits = conformal.Statistics(*map(max, *cuts))
    try:
        thresholds = conformal.thresholds_from(limits)
    except ValueError as error:
        raise InputError(source, f"these versors boost too far to be bounded ({error}); use smaller angles") from None
    return Certificate.seal(
        pack_content_digest=settings.pack_content_digest,
        encoder=settings.encoder_id,
        geometry_version=GEOMETRY_VERSION,
        gate_version=GATE_VERSION,
        false_alarm=float(false_alarm),
        conversations=len(found),
        tasks=len(runs) or len(found),
        signals=signals,
        session_length=session_length or max(turns for _, turns in found),
        thresholds=thresholds,
        profile=profile,
    )


def check_enough(lengths: Sequence[int], false_alarm: float, session_length: int | None, source: str) -> None:
    needed = conformal.sessions_needed(false_alarm)
    if len(lengths) < needed:
        raise InputError(
            source,
            f"a false-alarm rate of {false_alarm:g} needs at least {needed} conversations, and there are "
            f"{len(lengths)}; give {needed - len(lengths)} more, or a higher rate",
        )
    longest = max(lengths)
    if not longest:
        raise InputError(source, "no conversation has an assistant message or a call; give whole conversations")
    if (session_length or 0) > longest:
        fix = f"give at most {longest}, or longer conversations"
        raise InputError("--session-length", f"no conversation has {session_length} measured turns; {fix}")
