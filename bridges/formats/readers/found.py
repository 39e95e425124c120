"""What is found in a file, and where."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from attrs import frozen

from turnkeel.bridges.formats.readers.common.unread import CallCandidate, candidates_in
from turnkeel.bridges.formats.readers.files.listing import File
from turnkeel.bridges.formats.readers.registry import Record
from turnkeel.runtime.errors import InputError

BOOKKEEPING = "it holds only an agent's bookkeeping"


class UnknownFormat(InputError):
    """Text that is not JSON, or JSON that is in no known format."""


class Unrecognised(UnknownFormat):
    """JSON that is in no known format and holds nothing like a call, so it may be no transcript at all."""


@frozen
class SideFile:
    """What is often kept beside transcripts, and is none."""

    reason: str


class Location(NamedTuple):
    file: File
    line: int
    path: str = ""
    implied: str = ""
    """A first step that the paths from here have, and the file does not."""

    def then(self, path: str) -> "Location":
        return Location(self.file, self.line, self.path + path.removeprefix(self.implied))

    def fault(self, error: InputError) -> InputError:
        """``error``, whose path starts here."""
        return InputError(str(self.then(error.where)), error.problem)

    def candidates(self, evidence: Any) -> list[CallCandidate]:
        return [each._replace(where=str(self.then(each.where))) for each in candidates_in(evidence)]

    def __str__(self) -> str:
        return f"{self.file.shown}:{self.line}" + (f" at {self.path.lstrip('.')}" if self.path else "")


class FoundConversation(NamedTuple):
    place: Location
    record: Record | SideFile | InputError
    candidates: Sequence[CallCandidate] = ()
