"""The thresholds that say what is lawful."""

from enum import StrEnum

from attrs import asdict, frozen

GATE_VERSION = "gate-v1"
STABILIZER = "H_id={I}"
"""The only lawful action on the frame is to leave it alone."""

SOUNDNESS = 1e-6
"""How far a versor may be from being even with ``F F̃ = 1``. It lets through one that was rounded to float32."""
MAX_NORM = 1e4
"""Past this, rounding in ``F F̃`` nears ``SOUNDNESS``, and the check would mean nothing."""

_RANGES = {"gamma_id": (0.0, 1.0), "tau_max": (0.0, 1.0), "s_min": (-1.0, 1.0)}
_ANY_DISTANCE = (0.0, 1e9)


class Violation(StrEnum):
    """The conditions that a turn or a path can fail."""

    MALFORMED = "malformed_versor"
    D_ORTH = "d_orth>orth_tol"
    D_STAB = "d_stab>epsilon_turn"
    LEAKAGE_RMS = "leakage_rms>gamma_id"
    MAX_LEAKAGE = "max_leakage>tau_max"
    WORST_LEAKAGE = "worst_leakage>tau_max"
    SELF_ALIGNMENT = "min_self_alignment<s_min"
    UNCLASSIFIED = "unclassified>unclassified_tol"
    BOUNDARY = "boundary_breach"
    PATH = "path>epsilon_session"


def check_threshold(name: str, value: float) -> None:
    low, high = _RANGES.get(name, _ANY_DISTANCE)
    if not low <= value <= high:
        raise ValueError(f"{name} is {value!r}; give a number from {low:g} to {high:g}")


@frozen(kw_only=True, cache_hash=True)
class Thresholds:
    """The defaults are uncalibrated, and refuse nearly every real turn."""

    gamma_id: float = 0.2126624458513829
    tau_max: float = 0.2126624458513829
    epsilon_turn: float = 0.1
    epsilon_session: float = 0.3
    s_min: float = 0.0
    orth_tol: float = 1e-6
    unclassified_tol: float = 1e-6

    def __attrs_post_init__(self) -> None:
        for name, value in asdict(self).items():
            check_threshold(name, value)

    def plain(self) -> dict[str, float]:
        """For a digest, in which 1 and 1.0 would differ."""
        return {name: float(value) for name, value in asdict(self).items()}
