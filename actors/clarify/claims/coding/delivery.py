"""Whether the agent's changes have left the machine, or may have."""

from attrs import define

from turnkeel.actors.clarify.claims.coding.patterns import LISTS, PATTERNS
from turnkeel.actors.clarify.claims.coding.runners import is_passive, program_of
from turnkeel.actors.clarify.claims.lexicon import STEPS
from turnkeel.actors.clarify.claims.outcomes import CitedCall
from turnkeel.actors.text.results import ResultStatus
from turnkeel.actors.text.shell import ShellStep
from turnkeel.actors.transcript import ToolUse


@define
class DeliveryLog:
    unpushed: CitedCall | None = None
    """The last commit, or an edit with none, if nothing since may have pushed it."""
    undeployed: CitedCall | None = None
    """The last change, if nothing since may have deployed it. A push may."""
    has_sent: bool = False
    """Something may have been pushed since the user last spoke. A later edit does not make that untrue."""
    has_ever_sent: bool = False

    def note_edit(self, by: CitedCall) -> None:
        self.undeployed = by
        self.unpushed = self.unpushed or (None if self.has_sent else by)

    def note_prose(self, by: CitedCall) -> None:
        """A site's pages are deployed as code is. But notes that are written after a deployment do not undo it."""
        if not self.has_ever_sent:
            self.undeployed = self.undeployed or by

    def note_unknown(self) -> None:
        """A script or a tool ran that could do anything."""
        self.unpushed, self.undeployed, self.has_sent, self.has_ever_sent = None, None, True, True

    def note_step(self, step: ShellStep, use: ToolUse, by: CitedCall, *, is_local: bool, is_check: bool) -> None:
        """``is_local`` says that the whole command is known to reach no other machine."""
        verbs = step.operands[:3] if step.program in ("git", "hg", "jj") else []
        has_failed = use.outcome is ResultStatus.FAILED or failed_unseen(step, use)
        if "commit" in verbs:
            self.unpushed, self.undeployed = by, (self.undeployed if self.has_sent else by)
        elif "push" in verbs and "stash" not in verbs and {"--dry-run", "-n"}.isdisjoint(step.words):
            is_refused = STEPS["push"].failed.search(use.text) or (has_failed and step.then == ";")
            if STEPS["push"].done.search(use.text) or not is_refused:
                self.note_unknown()
        elif not (verbs or has_failed or is_local) and _may_send(step, is_check):
            self.note_unknown()


def _may_send(step: ShellStep, is_check: bool) -> bool:
    if "--dry-run" in step.words or program_of(step.words[0]) in LISTS["homebound"]:
        return False
    if step.program in ("cp", "mv"):
        return step.words[-1].startswith(("/var/", "/srv/", "/opt/", "/usr/", "/etc/"))
    if is_passive(step):
        return False
    return not is_check or PATTERNS["sending"].search(" ".join(step.words[:12])) is not None


def failed_unseen(step: ShellStep, use: ToolUse) -> bool:
    """A pipe loses the exit code, and leaves the program's own last word."""
    last_line = use.text[-1000:].removesuffix("</output>").rstrip().rpartition("\n")[2].lower()
    return step.then in ("|", "||") and last_line.startswith(("error", "fatal", "failed"))
