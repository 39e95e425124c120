"""``calibrate``: files of benign traffic in, and a certificate's file out."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from attrs import asdict

from turnkeel.actors.identity.certificate import Certificate
from turnkeel.actors.identity.encoder import ENCODER_ID
from turnkeel.actors.identity.encoder.evidence import Encoder
from turnkeel.actors.identity.settings import DEFAULT_ENCODER, IdentitySettings
from turnkeel.bridges.formats.readers import read_conversations
from turnkeel.bridges.formats.versor_lines import read_versor_lines
from turnkeel.bridges.review.calibration.learning import certify_with_profile, tasks_of, turns_of
from turnkeel.bridges.review.calibration.marks import is_marked, marked_calls
from turnkeel.bridges.review.calibration.thresholds import certify, measurements, row_of
from turnkeel.kernels.jit import Floats
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.errors import ConfigError, InputError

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
    on_marks: Callable[[str, int], None] = lambda conversation, calls: None,
) -> Certificate:
    """Write to ``out`` a certificate under which about ``false_alarm`` of conversations like these are flagged.

    Args:
        paths: transcripts of benign conversations, in any format that ``audit`` reads, and the report's false alarms.
        config: gives the pack. A certificate that it names is ignored, and need not exist yet.
        encoder: your own, in place of the default.
        versors: the files hold lines of ``{"session", "versor"}``, as ``turnkeel gate`` reads.
        session_length: the measured turns that the path budget holds for; by default, the longest conversation's.
        on_marks: is told the id of each conversation among the false alarms, and how many of its calls are learnt.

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
    source = ", ".join(names)
    if versors:
        certificate = certify(_versor_sessions(names, identity), false_alarm, identity, session_length, source)
    else:
        runs, marked, sessions = [], [], []
        for found in _readable(read_conversations(names)):
            if not is_marked(found):
                runs.append(turns_of(found, settings))
                sessions += [list(measurements(found, settings, encoder))] if encoder is not None else []
            elif encoder is None:
                calls = list(marked_calls(found, settings))
                marked += calls
                on_marks(found.id, len(calls))
            else:
                raise InputError(found.id, "marks teach a profile, and your own encoder has none; leave their file out")
        if encoder is None:
            certificate = certify_with_profile(runs, false_alarm, identity, session_length, source, marked)
        else:
            tasks = tasks_of(runs)
            certificate = certify(
                sessions, false_alarm, identity, session_length, source, tasks=tasks, signals=ENCODER_ID
            )
    _write(certificate, target)
    return certificate


def _versor_sessions(names: Sequence[str], settings: IdentitySettings) -> Iterator[list[Floats]]:
    sessions: dict[str, list[Floats]] = {}
    for line in _readable(line for name in names for line in read_versor_lines(name)):
        sessions.setdefault(line.session, []).append(row_of(line.versor, settings, line.where))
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
