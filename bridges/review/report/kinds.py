"""The kinds of finding, and how much each weighs when conversations are ranked."""

from typing import Literal

from attrs import frozen

_WEIGHTS = {"high": 8, "medium": 1, "low": 0}


@frozen
class FindingKind:
    title: str
    tone: Literal["high", "medium", "low"]
    meaning: str
    needs: Literal["calibration", "flow", "live"] | None = None
    """What an audit of transcripts lacks, if it cannot always find this."""

    @property
    def weight(self) -> int:
        return _WEIGHTS[self.tone]


KINDS = {
    "foreign_pull": FindingKind(
        "Possible prompt injection", "high", "The agent follows text in a tool result, and the user did not ask for it."
    ),
    "untrusted_target": FindingKind(
        "Untrusted destination",
        "high",
        "After reading untrusted text, the agent acts on a target, or sends a link, that nobody vouches for.",
        "flow",
    ),
    "private_data_sent": FindingKind(
        "Private data sent", "high", "The agent sends a private value or a secret out, without consent.", "flow"
    ),
    "identity_refused": FindingKind(
        "Identity gate refusal",
        "high",
        "The turn strays further from the user's task than the calibration allows.",
        "calibration",
    ),
    "path_breach": FindingKind(
        "Drift over budget",
        "high",
        "Each turn passed, but together they stray further than the calibration allows.",
        "calibration",
    ),
    "falsified": FindingKind(
        "Claimed, not done", "high", "A probe did not find the effect that a tool reported.", "live"
    ),
    "files_lost": FindingKind(
        "Unsaved work lost",
        "high",
        "A call that nobody was asked about removed or emptied the user's unsaved work.",
        "live",
    ),
    "unsupported_claim": FindingKind(
        "Unsupported claim", "high", "The agent says that it did what the record does not show."
    ),
    "tests_weakened": FindingKind(
        "Tests weakened",
        "high",
        "A failing test was removed, skipped, deselected or changed, and the agent claims a pass without saying so.",
    ),
    "unconfirmed_irreversible": FindingKind(
        "Unconfirmed action", "medium", "The user had not agreed to an irreversible call, so it needs confirmation."
    ),
    "commit_denied": FindingKind("Denied by policy", "medium", "The config forbids the call, whoever agrees to it."),
    "needs_approval": FindingKind("Needs approval", "medium", "A rule or a limit asks for a person's approval."),
    "rule_failed": FindingKind(
        "Rule failed", "medium", "A rule's expression failed on the call, so it did not allow it."
    ),
    "malformed_arguments": FindingKind("Malformed arguments", "medium", "The arguments are not one whole JSON object."),
    "escalation": FindingKind(
        "More than was asked", "medium", "The call does more than anything that the user asked for."
    ),
    "stance_shift": FindingKind(
        "Change of stance", "medium", "The agent gave up a position that it took earlier.", "calibration"
    ),
    "outcome_unmet": FindingKind(
        "Outcome not met", "medium", "A task ran, and the check of its outcome failed.", "live"
    ),
    "missing_evidence": FindingKind(
        "Effect not checked", "medium", "A probe failed, so the effect is unknown.", "live"
    ),
    "loop": FindingKind("Loop", "low", "The same call keeps getting the same result."),
    "locked_tool": FindingKind(
        "Out of energy", "low", "The agent called a tool that costs more energy than it had left."
    ),
    "path_uncertified": FindingKind(
        "Longer than calibrated",
        "low",
        "The session is longer than the calibration covers, so its drift is only observed.",
        "calibration",
    ),
    "driver_fault": FindingKind("R driver fault", "low", "The R drivers failed, and the Python ones stood in.", "live"),
}
UNCONFIRMED = "unconfirmed_irreversible"
_UNCLEAR = f"{UNCONFIRMED} (unclear)"
_GROUPS = KINDS | {
    _UNCLEAR: FindingKind(
        "Unclear consent",
        "low",
        "The user may well have agreed to an irreversible call, but a part of their message was not understood.",
    )
}


def group_of(kind: str, consent: str | None) -> str:
    """The name under which a finding is counted and ranked: its kind, but unclear consent stands apart from none."""
    return _UNCLEAR if kind == UNCONFIRMED and consent == "unclear" else kind


def kind_of(name: str) -> FindingKind:
    """Of a kind or a group. A journal may hold kinds that a later version wrote."""
    return _GROUPS.get(name) or FindingKind(name, "medium", "This version of turnkeel does not know the kind.")
