"""Middleware around an agent's turn loop: did it leave its task, act without consent, or claim work it did not do?

Public, and kept from release to release: the names here, and those that the docs import from the modules beside this
one and from ``turnkeel.kernels``. Everything else may change.
"""

import importlib

# Not from `typing`: a hook starts a process for each call, and cannot afford to import it.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from turnkeel.actors.identity.encoder.evidence import Encoder, Evidence
    from turnkeel.bridges.keel import Keel
    from turnkeel.runtime.api.session import Session
    from turnkeel.runtime.errors import (
        ConfigError,
        Denied,
        ExpiredRequest,
        Falsified,
        InputError,
        KeelError,
        NeedsConfirmation,
        SessionError,
        StoreError,
        UnknownRequest,
    )

__all__ = [
    "ConfigError",
    "Denied",
    "Encoder",
    "Evidence",
    "ExpiredRequest",
    "Falsified",
    "InputError",
    "Keel",
    "KeelError",
    "NeedsConfirmation",
    "Session",
    "SessionError",
    "StoreError",
    "UnknownRequest",
]

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "Encoder": "turnkeel.actors.identity.encoder.evidence",
    "Evidence": "turnkeel.actors.identity.encoder.evidence",
    "Keel": "turnkeel.bridges.keel",
    "Session": "turnkeel.runtime.api.session",
}


def __getattr__(name: str) -> "Any":
    if name in __all__:
        return getattr(importlib.import_module(_HOMES.get(name, "turnkeel.runtime.errors")), name)
    if name in ("bench", "drive", "identity", "kernels", "tasks"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
