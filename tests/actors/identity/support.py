"""A session through the real turn loop, with versors supplied as a caller's encoder would."""

from attrs import evolve

from turnkeel.actors.clarify.settings import ASSUMED_CONTEXT
from turnkeel.actors.identity.certificate import Certificate
from turnkeel.actors.identity.pack import GEOMETRY_VERSION
from turnkeel.actors.identity.policy import GATE_VERSION, Thresholds
from turnkeel.actors.identity.records import path_record
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.identity.versors import plain_versor
from turnkeel.actors.messages import AgentSaid, Opened, Proposed, Ruling
from turnkeel.actors.modes import Actor, Mode
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.journal.codec import plan_for
from turnkeel.runtime.turn.fold import Fold
from turnkeel.runtime.turn.loop import supply_key


def certificate_for(identity, session_length=100, profile=None, **thresholds):
    return Certificate.seal(
        pack_content_digest=identity.pack_content_digest,
        encoder=identity.encoder_id,
        geometry_version=GEOMETRY_VERSION,
        gate_version=GATE_VERSION,
        false_alarm=0.05,
        conversations=100,
        session_length=session_length,
        thresholds=Thresholds(**thresholds),
        profile=profile,
    )


def certified(identity=None, **options):
    identity = identity or IdentitySettings(encoder="mine")
    return evolve(identity, calibration=certificate_for(identity, **options))


class Talk:
    def __init__(self, identity, mode=Mode.ENFORCE):
        self.fold, self.events, self.calls = None, [], 0
        self.configure(identity, mode)

    def configure(self, identity, mode=Mode.ENFORCE):
        plan = plan_for(evolve(load_config(None).settings, mode=mode, identity=identity, commit=ASSUMED_CONTEXT))
        self.fold = self.fold or Fold(plan)
        self.fold.plan = plan
        self.send(Opened(at=0.0, session="s", user="ada", policy=plan.policy))

    def send(self, message, versor=None):
        supplied = None if versor is None else {supply_key(Actor.IDENTITY, message): plain_versor(versor)}
        step = self.fold.apply(message, supplied)
        self.events += step.events
        return step

    def call(self, versor=None, tool="look", arguments=None, hint=False, **more):
        self.calls += 1
        message = Proposed(at=0.0, call=f"c{self.calls}", tool=tool, arguments=arguments or {}, hint=hint, **more)
        return self.send(message, versor)

    def say(self, versor=None, text="Here you are."):
        return self.send(AgentSaid(at=0.0, text=text), versor)

    @property
    def path(self):
        return path_record(self.fold.states[Actor.LEDGER].chain)


def ruling(step, actor):
    (found,) = [event for event in step.all(Ruling) if event.actor == actor]
    return found
