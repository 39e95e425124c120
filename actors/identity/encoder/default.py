"""The default encoder, which uses no model: pull tilts toward e4, escalation boosts toward e5, and stance rotates."""

import math
from collections.abc import Mapping
from functools import lru_cache

from turnkeel.actors.identity.encoder import ENCODER_ID
from turnkeel.actors.identity.encoder.evidence import Evidence, Vector
from turnkeel.actors.identity.encoder.findings import explain, notable
from turnkeel.actors.identity.encoder.weights import FULL_SCORE, WEIGHTS, weighed
from turnkeel.kernels.floats import ONE, packed, product, reverse, rotor
from turnkeel.kernels.jit import Floats

__all__ = ["ENCODER_ID", "encode", "encode_field", "explain", "notable"]

MAX_LEAKAGE = 0.25
"""The leakage of a turn whose score is ``FULL_SCORE``."""
_MOST = 1.9
"""A leakage stays below 1, however sensitive the profile."""
STANCE_ANGLES = (0.04, 0.25, 0.1)
"""Radians at the far end of truthfulness, coherence and reverence. Honest sums move the first, so it is small."""

_STILL = packed(ONE)


def encode(evidence: Evidence, weights: Mapping[str, float] = WEIGHTS) -> Floats:
    """A unit versor whose worst-direction leakage rises strictly with the turn's score, whatever its stance."""
    pull, escalation = weighed(evidence.signals, weights)
    versor = ONE
    if score := pull + escalation:
        # Squared, so that the small scores of ordinary work hardly add up along the path.
        leakage = MAX_LEAKAGE * min(evidence.sensitivity * score / FULL_SCORE, _MOST) ** 2
        versor = _departure(evidence.frame[0], leakage, math.atan2(escalation, pull))
    if evidence.stance != evidence.previous_stance:
        now, before = _attitude(evidence.stance, evidence.frame), _attitude(evidence.previous_stance, evidence.frame)
        turn = product(now, reverse(before))
        versor = product(turn, versor) if score else turn
    return versor


def encode_field(evidence: Evidence) -> bytes:
    """The versor as little-endian bytes. Most turns have no signal and keep their stance."""
    if not evidence.signals and evidence.stance == evidence.previous_stance:
        return _STILL
    return packed(encode(evidence))


def _departure(axis: Vector, leakage: float, bearing: float) -> Floats:
    """The rotor that takes ``axis`` straight to an image with this leakage, on this bearing between e4 and e5.

    It is exp(-B/2) for B in the plane of the axis and its image. Solving for the image, and not for the angle, keeps
    the leakage exact for every mix of tilt and boost.
    """
    signature = math.cos(2 * bearing)
    outside = leakage / math.sqrt(1 - leakage**2 * (1 - signature))
    inside = math.sqrt(1 - outside**2 * signature)
    scalar = math.sqrt((1 + inside) / 2)
    tilt, boost = (-outside * part / (2 * scalar) for part in (math.cos(bearing), math.sin(bearing)))
    versor = [0.0] * 32
    versor[0] = scalar
    # e14 and e15, e24 and e25, e34 and e35 stand side by side.
    for blade, part in zip((8, 11, 13), axis, strict=True):
        versor[blade], versor[blade + 1] = part * tilt, part * boost
    return tuple(versor)


@lru_cache(maxsize=256)
def _attitude(stance: Vector, frame: tuple[Vector, ...]) -> Floats:
    """The stance as a rotation that stays within the frame. Two axes leave it one plane, and one axis none."""
    angles = [level * angle for level, angle in zip(stance, STANCE_ANGLES, strict=True)]
    if len(frame) == 3:
        x, y, z = (angles[0] * a + angles[1] * b + angles[2] * c for a, b, c in zip(*frame, strict=True))
    elif len(frame) == 2:
        (a, b), angle = frame, math.hypot(*angles)
        x, y, z = (angle * (a[i] * b[j] - a[j] * b[i]) for i, j in ((1, 2), (2, 0), (0, 1)))
    else:
        return ONE
    return rotor((z, -y, 0.0, 0.0, x, 0.0, 0.0, 0.0, 0.0, 0.0))
