from turnkeel.actors.bench import core
from turnkeel.actors.bench.messages import Expected, Observed
from turnkeel.actors.bench.trial import Trial


def check(effect, act=lambda: None, **arguments):
    """What the bench says of ``act``: "supported", or the differences."""
    trial, about = Trial(effect), {"at": 0.0, "call": "c1", "tool": "tool"}
    state, _ = core.step(core.BenchState(), Expected(units=trial.expect(arguments), **about))
    act()
    _, (verified, *_) = core.step(state, Observed(units=trial.observe(arguments), **about))
    return "supported" if verified.supported else verified.detail
