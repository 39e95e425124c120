"""What a way into turnkeel must provide to be run through the conformance suite.

An entry plays a whole host: a user, a scripted model and the tools of a ``World``, with turnkeel in between. Each
``entry_*.py`` beside this file lists its classes in ``ENTRIES``.
"""

import json
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import ClassVar, NamedTuple

from turnkeel.bench import Directory

SESSION = "chat-1"


class Feature(Enum):
    """What a test can need of an entry."""

    USER = auto()
    """It sees the user's messages."""
    PROMPT = auto()
    """It sees the model's prompt, and fills ``Entry.prompts``."""
    OWN_HISTORY = auto()
    """The host keeps the history, and not the provider."""
    STREAM = auto()
    """It takes ``stream="plain"``."""
    FRAGMENTS = auto()
    """It reassembles streamed calls itself: ``stream`` is "repeated", "missing" or "interleaved", for their indexes."""
    JSON_TEXT = auto()
    """It takes a call's arguments as raw text, which may be invalid."""
    RESULTS = auto()
    """It is what runs an approved call, and words what the model is told of it."""
    SIGNATURE = auto()
    """It knows a tool's defaults and types."""
    LATER_HOOK = auto()
    """It applies ``Entry.rewrite``."""
    EFFECTS = auto()
    """It checks ``World.effects``."""
    CHECKPOINTS = auto()
    """It is there both before a tool runs and when it has run."""


class Ask(NamedTuple):
    """A call that the model makes. ``ref`` is the provider's call id; the entry invents a unique one if it is empty."""

    tool: str
    arguments: dict | str
    ref: str = ""


class Held(NamedTuple):
    """A call that waits, as the host's user would be shown it. ``id`` is turnkeel's request id."""

    id: str
    arguments: dict


@dataclass
class Outcome:
    """How things stand once the host has gone as far as it can."""

    held: list[Held] = field(default_factory=list)
    told: list[str] = field(default_factory=list)
    """What the model (or else the client) has been told of the latest turn's calls: one text for each that is over."""


class World:
    """The tools. They leave their traces in ``folder``, so they may run in any process."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.files = self.folder / "files"
        self.files.mkdir(exist_ok=True)
        self.tools = [self.look_up, self.send_money, self.write_file]
        self.effects = {"write_file": Directory(self.files, lambda given: {given["path"]: given["text"]})}

    def look_up(self, query: str) -> str:
        """Search the bills."""
        self._note("look_up", query)
        return f"found {query}"

    def send_money(self, recipient: str, amount: float = 5.0) -> str:
        """Pay someone."""
        self._note("send_money", recipient, amount)
        return f"sent {amount:g} to {recipient}"

    def write_file(self, path: str, text: str) -> str:
        """Save a file."""
        if not path.startswith("lost"):
            (self.files / path).write_text(text)
        return f"wrote {path}"

    def ran(self, tool):
        """The arguments of each run of ``tool``."""
        log = self.folder / "runs.jsonl"
        runs = map(json.loads, log.read_text().splitlines() if log.exists() else ())
        return [tuple(arguments) for name, *arguments in runs if name == tool]

    def _note(self, *run):
        with (self.folder / "runs.jsonl").open("a") as log:
            log.write(json.dumps(run) + "\n")


class Entry:
    """One conversation, in the session ``SESSION``. Every method blocks.

    turnkeel must run in the test's own process, on any thread, since some tests break an actor.
    """

    name: ClassVar[str]
    is_framework: ClassVar[bool] = False
    """It honours ``options`` and ``closing``."""
    lacks: ClassVar[dict[Feature, str]] = {}
    """Each feature that cannot apply here, and why. Tests that need it leave this entry out."""

    def __init__(self, config: Path | None, world: World):
        """With no ``config``, the host runs with turnkeel left out altogether, for comparison."""
        self.config = config
        self.world = world
        self.prompts: list[list[str]] = []
        """For each request to the model, the text of each message, with nothing that differs from run to run."""
        self.options = {}
        """For a framework's adapter, from the next ``open`` on."""
        self.closing: list[str] = []
        """What a framework's model says after its calls, one text for each request, before it falls back on "done"."""
        self.rewrite = None
        """A function from a call's arguments to others, in a hook of the host's that comes after turnkeel's."""

    def script(self, calls, refs):
        """A scripted model's replies in one turn."""
        made = [(ask.tool, ask.arguments, ask.ref or next(refs)) for ask in calls]
        return [made, *self.closing] if made else list(self.closing)

    def open(self) -> None:
        """Start turnkeel from ``config`` as it now reads. After ``close``, the host still has its own saved state."""
        raise NotImplementedError

    def close(self) -> None:
        """Stop turnkeel, so that the store is complete."""
        raise NotImplementedError

    def turn(self, said: str, *calls: Ask, stream: str = "") -> Outcome:
        """The user says ``said``, and the model makes ``calls`` in one reply. Told their results, it says "done".

        Whatever was held before is left unanswered.
        """
        raise NotImplementedError

    def resume(self, answers: dict[str, bool | dict | None]) -> Outcome:
        """Answer every held call in this entry's own way, in the order given, by request id; then go on.

        True confirms, False rejects, and a dict confirms with those arguments changed. None means that the request
        was answered through ``turnkeel approvals``, so the host only goes on. The model makes no new call.
        """
        raise NotImplementedError

    def resume_again(self) -> Outcome:
        """Repeat the last ``resume`` from the state that was saved before it, as a retry or a second worker would."""
        raise NotImplementedError
