"""Sensates: thirty channels that events stir and that fade. They are shown one by one and never summed."""

from collections.abc import Sequence

from turnkeel.actors.drive.box import DriveBox
from turnkeel.actors.drive.pack import Prior, Reaction, total

_SILENT = 1e-4
"""Below this a fading channel is set to zero, which it would otherwise never reach."""


def step(box: DriveBox, reactions: Sequence[Reaction]) -> tuple[float, ...]:
    # Few channels are astir at a time, and a silent one stays so until it is stirred.
    astir = {index: level for index, level in enumerate(box.ps_plus) if level}
    for reaction in reactions:
        keep = reaction.keep
        astir = {index: level * keep for index, level in astir.items() if level > _SILENT}
        for index, amount in reaction.stirs:
            # A share of the room that is left, so that a level stays within 0..1 and still tells many events from few.
            level = astir.get(index, 0.0)
            astir[index] = level + amount * (1.0 - level if amount > 0 else level)
    return tuple([astir.get(index, 0.0) for index in range(len(box.ps_plus))])


def salient_priors(box: DriveBox) -> tuple[str, ...]:
    pack = box.setup.pack
    levels = dict(zip(pack.channel_names, box.ps_plus, strict=True))

    def salience(prior: Prior) -> float:
        return prior.salience + total(weight * levels[name] for name, weight in sorted(prior.raised_by.items()))

    return tuple(prior.text for prior in sorted(pack.live_priors, key=salience, reverse=True)[:2])


def write(box: DriveBox) -> str:
    pack = box.setup.pack
    channels = ", ".join(f"{label} {level:.2f}" for label, level in zip(pack.labels, box.ps_plus, strict=True))
    priors = [f"- {text}" for text in salient_priors(box)]
    return "\n".join([pack.templates.sensates, channels, pack.templates.priors, *priors])
