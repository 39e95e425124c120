"""Everything that the cores are told about a deployment, with every file already read.

A field whose metadata has ``file`` ("json", "toml" or "text") is a path in the config, and the config loader puts the
file's content in its place; "path" and "folder" only make the path absolute. ``default`` names a (package, resource)
whose TOML the user's is laid over. A validator raises ValueError with the fix; the loader adds the line and the key.
"""

from typing import Any

from attrs import Factory, field, frozen, validators

from turnkeel.actors.clarify.rules.settings import ApproverSettings, Limit, Rule
from turnkeel.actors.clarify.settings import CommitSettings, FlowSettings, ToolSettings
from turnkeel.actors.commands import CommandSettings
from turnkeel.actors.drive.settings import DriveSettings
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.modes import Mode, Switch
from turnkeel.actors.registry import Veto, checks


@frozen(kw_only=True)
class JournalSettings:
    """How secrets are kept out of the journal."""

    redact: tuple[str, ...] = ()
    """More names of secret arguments and fields. ``card_number`` also covers ``cardNumber`` and ``old_card_number``."""
    key_env: str | None = None
    """The environment variable that holds the key for the digests of secrets, in place of a file on this machine."""


@frozen(kw_only=True)
class Settings:
    mode: Mode = Mode.OFF
    """The mode of every check that names none. ``off`` here switches them all off."""
    timeout: float = field(default=10.0, validator=validators.gt(0))
    """Seconds that a call waits for its checks under enforce, and that a probe or a ``violations`` check may take."""
    guess_tools: bool = False
    """Guess from its name whether an undeclared tool is irreversible. Only ``audit`` and the hooks set this."""
    identity: IdentitySettings = Factory(IdentitySettings)
    ledger: Switch = Factory(Switch)
    """The path ledger. It has the identity gate's mode unless it names its own."""
    commit: CommitSettings | None = None
    flow: FlowSettings | None = None
    bench: Switch = Factory(Switch)
    """The falsification bench. When it is off, no probe runs."""
    drive: DriveSettings = Factory(DriveSettings)
    tools: dict[str, ToolSettings] = Factory(dict)
    rules: tuple[Rule, ...] = ()
    limits: tuple[Limit, ...] = ()
    approvers: dict[str, ApproverSettings] = Factory(dict)
    commands: CommandSettings = Factory(CommandSettings)
    journal: JournalSettings = Factory(JournalSettings)
    others: dict[str, Any] = Factory(dict)
    """The tables of the checks that have no field here, by name."""

    def of(self, check: str) -> Any:
        """A check's own table."""
        if hasattr(self, check):
            return getattr(self, check)
        return self.others.get(check) or checks()[check].settings_class()

    def reads(self, fact: str) -> bool:
        """Whether any rule or limit may turn on ``fact``, such as ``flagged``."""
        of_limits = (f"{limit.when} {limit.per}" for limit in self.limits)
        return any(fact in (rule.when or "") for rule in self.rules) or any(fact in each for each in of_limits)

    def asked_mode(self, check: str) -> Mode:
        """The mode that the config gives a check. ``off`` at the top beats all."""
        leader = checks()[check].follows
        inherited = self.mode if leader is None else self.asked_mode(leader)
        table = self.of(check)
        return inherited if inherited is Mode.OFF or table is None else table.mode or inherited

    def mode_of(self, check: str) -> Mode:
        """The mode that a check runs in: one that needs a certificate only observes until it has one."""
        mode = self.asked_mode(check)
        uncertified = checks()[check].veto is Veto.CERTIFIED and not self.identity.calibrated
        return Mode.OBSERVE if mode is Mode.ENFORCE and uncertified else mode

    @property
    def user_is_owner(self) -> bool:
        return self.commit is None or self.commit.user_is_owner
