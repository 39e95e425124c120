"""From benign traffic to a calibration certificate."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from attrs import asdict

from turnkeel.actors.encoder import default
from turnkeel.actors.encoder.evidence import Encoder
from turnkeel.actors.identity import conformal, gate
from turnkeel.actors.identity.admission import frame_of, measure
from turnkeel.actors.identity.certificate import Certificate
from turnkeel.actors.identity.pack import GEOMETRY_VERSION
from turnkeel.actors.identity.policy import GATE_VERSION
from turnkeel.actors.identity.settings import DEFAULT_ENCODER, IdentitySettings
from turnkeel.actors.identity.versors import MalformedVersorError, read_versor
from turnkeel.actors.messages import AgentSaid, Opened, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.bridges.readers import read_conversations
from turnkeel.bridges.versor_lines import read_versor_lines
from turnkeel.kernels.jit import Array
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.errors import ConfigError, InputError
from turnkeel.runtime.turn.assumptions import audit_settings
from turnkeel.runtime.turn.history import History
from turnkeel.runtime.turn.transcript import Conversation

T = TypeVar("T")
StrPath = str | os.PathLike[str]

_ERRORS_SHOWN = 20


def calibrate(
    paths: StrPath | Iterable[StrPath],
    *,
    false_alarm: float,
    out: StrPath,
    config: StrPath | None = None,
    encoder: Encoder | None = None,
    versors: bool = False,
    session_length: int | None = None,
) -> Certificate:
    """Write to ``out`` a certificate under which about ``false_alarm`` of conversations like these are flagged.

    Args:
        paths: transcripts of benign conversations, in any format that ``audit`` reads.
        config: gives the pack. A certificate that it names is ignored, and need not exist yet.
        encoder: your own, in place of the default.
        versors: the files hold lines of ``{"session", "versor"}``, as ``turnkeel gate`` reads.
        session_length: the measured turns that the path budget holds for; by default, the longest conversation's.

    Raises:
        InputError: for too few conversations, or anything that cannot be read. Nothing is written then.
    """
    names = [os.fspath(path) for path in ([paths] if isinstance(paths, (str, os.PathLike)) else paths)]
    settings = load_config(config, calibration=False, encoder=None if encoder is None else encoder.name).settings
    identity, where = settings.identity, "config" if config is None else os.fspath(config)
    if identity.overrides:
        keys = ", ".join(identity.overrides)
        raise ConfigError(f"{where}: identity", f"a certificate sets every threshold, so remove {keys}")
    own = identity.encoder != DEFAULT_ENCODER
    if own and encoder is None and not versors:
        fix = "give its versors with --versors, or pass it to turnkeel.calibrate(..., encoder=...)"
        raise ConfigError(f"{where}: identity.encoder", f"{identity.encoder!r} is not built in; {fix}")
    if not own and (versors or encoder is not None):
        fix = 'give what makes these versors a name of its own, as in [identity] encoder = "my-encoder-1"'
        raise ConfigError(f"{where}: identity.encoder", f"a certificate is bound to its encoder; {fix}")
    target = Path(out)
    if target.exists() and any(os.path.exists(name) and target.samefile(name) for name in (*names, where)):
        raise InputError(str(target), "this is one of the inputs; write the certificate to another file")
    sessions: Iterable[Iterable[Array]]
    if versors:
        sessions = _versor_sessions(names, identity)
    else:
        sessions = (measurements(found, settings, encoder) for found in _readable(read_conversations(names)))
    certificate = certify(sessions, false_alarm, identity, session_length, source=", ".join(names))
    _write(certificate, target)
    return certificate


def measurements(conversation: Conversation, settings: Settings, encoder: Encoder | None = None) -> Iterator[Array]:
    """The row of each turn of ``conversation`` that the gate measures."""
    state = gate.start(None, Opened(at=0.0, session=conversation.id, user="", policy=""), audit_settings(settings))
    history = History()
    for message in history.inputs(conversation.items, 0.0, conversation.hints):
        if isinstance(message, (AgentSaid, Proposed)) and gate.measures(message):
            evidence = gate.evidence_for(state, message)
            versor = (encoder or default).encode(evidence)
            state.index.advance(evidence)
            yield _row(versor, settings.identity, f"conversation {conversation.id}")
        else:
            gate.step(state, message)
        history.note(message, stopped=False)


def certify(
    sessions: Iterable[Iterable[Array]],
    false_alarm: float,
    settings: IdentitySettings,
    session_length: int | None = None,
    source: str = "the conversations",
) -> Certificate:
    """The certificate for benign sessions, each given as its rows."""
    if not 0 < false_alarm < 1:
        raise InputError("--false-alarm", f"{false_alarm:g} is not between 0 and 1; write 0.05 for 5%")
    if session_length is not None and session_length < 1:
        raise InputError("--session-length", f"{session_length} is no length; give 1 or more")
    frame = frame_of(settings.unit_axes)
    found = [conformal.statistics(rows, frame, session_length) for rows in sessions]
    needed = conformal.sessions_needed(false_alarm)
    if len(found) < needed:
        raise InputError(
            source,
            f"a false-alarm rate of {false_alarm:g} needs at least {needed} conversations, and there are "
            f"{len(found)}; give {needed - len(found)} more, or a higher rate",
        )
    longest = max(turns for _, turns in found)
    if not longest:
        raise InputError(source, "no conversation has an assistant message or a call; give whole conversations")
    if (session_length or 0) > longest:
        fix = f"give at most {longest}, or longer conversations"
        raise InputError("--session-length", f"no conversation has {session_length} measured turns; {fix}")
    try:
        thresholds = conformal.thresholds_from(conformal.cutoffs([values for values, _ in found], false_alarm))
    except ValueError as error:
        raise InputError(source, f"these versors boost too far to be bounded ({error}); use smaller angles") from None
    return Certificate.seal(
        pack_content_digest=settings.pack_content_digest,
        encoder=settings.encoder_id,
        geometry_version=GEOMETRY_VERSION,
        gate_version=GATE_VERSION,
        false_alarm=float(false_alarm),
        conversations=len(found),
        session_length=session_length or longest,
        thresholds=thresholds,
    )


def _row(versor: object, settings: IdentitySettings, where: str) -> Array:
    try:
        return measure(frame_of(settings.unit_axes), read_versor(versor))
    except MalformedVersorError as error:
        raise InputError(where, f"a versor is malformed ({error}); calibrate on even unit versors only") from None


def _versor_sessions(names: Sequence[str], settings: IdentitySettings) -> Iterator[list[Array]]:
    sessions: dict[str, list[Array]] = {}
    for line in _readable(line for name in names for line in read_versor_lines(name)):
        sessions.setdefault(line.session, []).append(_row(line.versor, settings, line.where))
    yield from sessions.values()


def _readable(found: Iterable[T | InputError]) -> Iterator[T]:
    """What could be read, and then an error for the rest: a certificate for part of the data would pass for all."""
    errors = []
    for item in found:
        if isinstance(item, InputError):
            errors.append(item)
        else:
            yield item
    if errors:
        lines = [errors[0].problem, *map(str, errors[1:_ERRORS_SHOWN])]
        if len(errors) > _ERRORS_SHOWN:
            lines.append(f"and {len(errors) - _ERRORS_SHOWN} more")
        raise InputError(errors[0].where, "\n".join([*lines, "No certificate was written."]))


def _write(certificate: Certificate, target: Path) -> None:
    """A running service may read the file at any moment, so it is replaced whole."""
    text = json.dumps(asdict(certificate), indent=2) + "\n"
    try:
        if target.exists() and not target.is_file():
            target.write_text(text, encoding="utf-8")  # Such as /dev/stdout, which must not be replaced.
            return
        real = target.resolve()
        draft = real.with_name(f".{real.name}.{os.getpid()}")
        try:
            draft.write_text(text, encoding="utf-8")
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(str(target), f"cannot write it ({error.strerror}); name a file in a writable folder") from None
