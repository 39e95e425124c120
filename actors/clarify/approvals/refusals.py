"""The calls that people said no to. They stand for the session, whatever becomes of the settings."""

from attrs import Factory, define, frozen

from turnkeel.actors.digest import fingerprint
from turnkeel.actors.messages import Arguments

MAX_REFUSALS = 100
"""For one tool. The oldest is then dropped, and no call of that tool is forced again."""


@frozen(kw_only=True)
class Refusal:
    """A call that a person rejected, or replaced ``instead``. It also covers calls that differ in harmless slots."""

    request: str
    arguments: Arguments
    key: str
    slots: tuple[str, ...]
    values: str
    instead: Arguments | None
    by: str
    reason: str


def values_of(arguments: Arguments, slots: tuple[str, ...]) -> str:
    return fingerprint([arguments.get(slot) for slot in slots])


@define
class Refusals:
    by_tool: dict[str, list[Refusal]] = Factory(dict)
    incomplete: set[str] = Factory(set)
    """The tools of which a refusal was dropped."""

    def covering(self, tool: str, arguments: Arguments) -> Refusal | None:
        newest_first = reversed(self.by_tool.get(tool, ()))
        return next((each for each in newest_first if values_of(arguments, each.slots) == each.values), None)

    def add(self, tool: str, refusal: Refusal) -> None:
        self.lift(tool, refusal.key)
        kept = self.by_tool.setdefault(tool, [])
        kept.append(refusal)
        if len(kept) > MAX_REFUSALS:
            del kept[0]
            self.incomplete.add(tool)

    def lift(self, tool: str, key: str) -> None:
        if kept := [refusal for refusal in self.by_tool.pop(tool, ()) if refusal.key != key]:
            self.by_tool[tool] = kept
