"""What Codex leaves out of its events, and writes in its transcript."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_TAIL_BYTES = 4 * 1024 * 1024


def workspace_in(rollout: str) -> str:
    """The folder that the session was started in."""
    if os.path.isfile(rollout):
        with open(rollout, "rb") as file, suppress(ValueError, LookupError, TypeError):
            return _text(json.loads(file.readline(_TAIL_BYTES))["payload"]["cwd"])
    return ""


def workdir_in(rollout: str, ref: str) -> str:
    """Where the call ``ref`` is to run. Older versions do not put that in the event."""
    for payload in _about(rollout, ref):
        with suppress(ValueError, LookupError, TypeError):
            if payload["call_id"] == ref:
                return _text(json.loads(payload["arguments"])["workdir"])
    return ""


def exit_code_in(rollout: str, ref: str) -> int | None:
    for payload in _about(rollout, ref):
        with suppress(LookupError, TypeError):
            if payload["item"]["id"] == ref and isinstance(code := payload["item"]["exit_code"], int):
                return code
    return None


def _about(rollout: str, ref: str) -> Iterator[Any]:
    """The newest first."""
    if not ref or not os.path.isfile(rollout):
        return
    with open(rollout, "rb") as file:
        file.seek(max(os.path.getsize(rollout) - _TAIL_BYTES, 0))
        lines = [line for line in file if ref.encode() in line]
    for line in reversed(lines):
        with suppress(ValueError, LookupError, TypeError):
            yield json.loads(line)["payload"]


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
