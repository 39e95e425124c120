"""Everything that the cores are told about a deployment, with every file already read.

A field whose metadata has ``file`` ("json", "toml" or "text") is a path in the config, and the config loader puts the
file's content in its place; "path" only makes the path absolute. ``default`` names a (package, resource) whose TOML
the user's is laid over. A validator raises ValueError with the fix; the loader adds the file, the line and the key.
"""

from attrs import Factory, field, frozen, validators

from turnkeel.actors.clarify.settings import CommitSettings, ToolSettings
from turnkeel.actors.commands import CommandSettings
from turnkeel.actors.drive.settings import DriveSettings
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.rules.settings import ApproverSettings, Limit, Rule


@frozen(kw_only=True)
class Switch:
    mode: Mode | None = None


@frozen(kw_only=True)
class Settings:
    mode: Mode = Mode.OFF
    timeout: float = field(default=10.0, validator=validators.gt(0))
    """Seconds that a call waits for its checks under enforce."""
    guess_tools: bool = False
    """Guess from its name whether an undeclared tool is irreversible. Only ``audit`` sets this."""
    identity: IdentitySettings = Factory(IdentitySettings)
    ledger: Switch = Switch()
    commit: CommitSettings | None = None
    bench: Switch = Switch()
    drive: DriveSettings = Factory(DriveSettings)
    tools: dict[str, ToolSettings] = Factory(dict)
    rules: tuple[Rule, ...] = ()
    limits: tuple[Limit, ...] = ()
    approvers: dict[str, ApproverSettings] = Factory(dict)
    commands: CommandSettings = Factory(CommandSettings)

    def asked_mode(self, actor: Actor) -> Mode:
        """The mode that the config gives ``actor``. The ledger follows the gate, and ``off`` at the top beats all."""
        if self.mode is Mode.OFF:
            return Mode.OFF
        if actor is Actor.LEDGER:
            gate = self.asked_mode(Actor.IDENTITY)
            return gate if gate is Mode.OFF else self.ledger.mode or gate
        section = getattr(self, actor.value)
        return (section and section.mode) or self.mode

    def mode_of(self, actor: Actor) -> Mode:
        """The mode that ``actor`` runs in: without a certificate, the gate and the ledger only observe."""
        mode = self.asked_mode(actor)
        if mode is Mode.ENFORCE and actor in (Actor.IDENTITY, Actor.LEDGER) and not self.identity.calibrated:
            return Mode.OBSERVE
        return mode
