"""Calibration and the residual protocol, for library users. Importing this loads NumPy."""

from turnkeel.actors.identity.ports import IdentityPort
from turnkeel.actors.identity.precision import PrecisionPort
from turnkeel.actors.identity.residual import (
    Operator,
    Port,
    ReplayChain,
    ReplayChainError,
    Residual,
    Witness,
    WitnessDriftError,
    hand_off,
    verify_replay_chain,
)
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.messages import Action
from turnkeel.bridges.review.calibration import calibrate

__all__ = [
    "Action",
    "IdentityPort",
    "IdentitySettings",
    "Operator",
    "Port",
    "PrecisionPort",
    "ReplayChain",
    "ReplayChainError",
    "Residual",
    "Witness",
    "WitnessDriftError",
    "calibrate",
    "hand_off",
    "verify_replay_chain",
]
