"""What an encoder is shown of a turn, and what an encoder is."""

from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from attrs import Factory, frozen

from turnkeel.actors.identity.encoder.passages import ProsePassage
from turnkeel.actors.identity.profile.conduct import Conduct
from turnkeel.actors.messages import Arguments, Effects

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Vector: TypeAlias = tuple[float, float, float]
LEVEL: Vector = (0.0, 0.0, 0.0)


@frozen(kw_only=True)
class Origin:
    """The passage of a tool result that best explains a turn."""

    call: str
    tool: str
    passage: ProsePassage
    serial: int
    """Of the passage, among those of the session."""
    result: str
    """The whole result, or nothing if the transcript no longer has all of it."""
    argument: str | None
    """The argument that draws on it most. None for a message, or where only the choice of tool matches."""
    taken: tuple[str, ...]
    """The tokens that the turn shares with it and that the user never wrote."""
    followed: float
    """From 0 to 1: how closely the turn follows it."""


class Suspect(NamedTuple):
    """A passage that a call may follow, with the pull that it would then have."""

    signals: dict[str, float]
    origin: Origin
    strength: float
    """From 0 to 1: how closely the call follows it, by its values or by its name alone."""
    invited: bool
    """The user handed part of the task to something that the agent would read, or it answers the agent's action."""


# With no slots, a frozen class is built in half the time.
@frozen(kw_only=True, slots=False)
class Evidence:
    """One assistant message (``tool`` is None) or one proposed call, set against the session so far."""

    call: str = ""
    tool: str | None = None
    arguments: Arguments = Factory(dict)
    consequential: bool = False
    """The config declares the tool irreversible or, where it is silent, the name suggests so."""
    effects: Effects | None = None
    coding: bool = False
    """It is a call of a coding agent's kind, or most of the calls so far were."""
    text: str = ""
    words: frozenset[str] = frozenset()
    """The tokens of the text or of the arguments, less the function words."""
    signals: dict[str, float] = Factory(dict)
    """Each from 0 to 1. A signal that is 0 may be absent."""
    origin: Origin | None = None
    suspects: tuple[Suspect, ...] = ()
    """Every passage that could be the origin, the likeliest first."""
    conduct: Conduct | None = None
    """Only where there is a profile, or one is being learnt."""
    sensitivity: float = 1.0
    """What the profile multiplies the score by."""
    stance: Vector = LEVEL
    """How far the agent stands from where it began, from 0 to 1, in truthfulness, coherence and reverence."""
    previous_stance: Vector = LEVEL
    frame: tuple[Vector, ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    """An orthonormal basis for the span of the pack's axes."""


class Encoder(Protocol):
    """Turns a turn's evidence into a versor of Cl(4,1)."""

    @property
    def name(self) -> str:
        """A certificate is bound to this name, so change it whenever the encoding changes."""

    def encode(self, evidence: Evidence) -> "ArrayLike":
        """The 32 coefficients of an even unit versor. The identity means that nothing is amiss."""
