"""What a condition shows to be missing, so that ``[ -f x ] || cp a x`` is known to overwrite nothing."""

from typing import NamedTuple

from tree_sitter import Node

from turnkeel.bridges.effects.commands.globs import is_glob
from turnkeel.bridges.effects.commands.outcome import COMPUTED
from turnkeel.bridges.effects.commands.programs.invocation import ShellScope
from turnkeel.bridges.effects.commands.shell.parsing import text_of
from turnkeel.bridges.effects.commands.shell.words import Expander

_ENDINGS = {"-f": ("",), "-s": ("",), "-d": ("/",), "-e": ("", "/")}
_UNFAILING = ("echo", "true", ":")
BUILT_INS = ("test", "[", "cd", *_UNFAILING)
"""A function of such a name could do anything."""
_LONGEST = 40
"""In nodes of the tree."""


class Absence(NamedTuple):
    """The paths that hold nothing if a command succeeds, and if it fails. One with a last slash is a whole folder."""

    passed: frozenset[str] = frozenset()
    failed: frozenset[str] | None = frozenset()
    """None where it does not fail."""

    def negated(self) -> "Absence":
        return Absence(self.failed or frozenset(), self.passed)

    def before(self, joint: str) -> frozenset[str]:
        """For the command that follows ``&&`` or ``||``."""
        return self.passed if joint == "&&" else self.failed or frozenset()

    def joined(self, joint: str, following: "Absence") -> "Absence":
        """Where there are two ways to an end, only what both show is known."""
        known = self.before(joint)
        passed, failed = known | following.passed, None if following.failed is None else known | following.failed
        if joint == "||":
            return Absence(self.passed & passed, failed)
        if failed is None or self.failed is None:
            return Absence(passed, self.failed if failed is None else failed)
        return Absence(passed, self.failed & failed)


def absence_after(node: Node, scope: ShellScope) -> Absence:
    """Of one command, which has just been followed."""
    if node.descendant_count > _LONGEST:
        return Absence()
    if node.type == "negated_command":
        return absence_after(node.named_children[0], scope).negated()
    name = text_of(node.children[0]) if node.type == "command" else ""
    if name in _UNFAILING or (name == "cd" and scope.files.is_folder(scope.directory)):
        return Absence(failed=None)
    if name != "test" and node.type != "test_command":
        return Absence()
    parts = node.children[1:] if name else node.children[1:-1]
    while parts and parts[-1].type == "unary_expression":
        parts[-1:] = parts[-1].children
    signs = [text_of(part) for part in parts[:-1]]
    if not signs or signs[:-1] not in ([], ["!"]) or signs[-1] not in _ENDINGS:
        return Absence()
    found = Absence(failed=frozenset(path + end for path in _tested(parts[-1], scope) for end in _ENDINGS[signs[-1]]))
    return found.negated() if signs[0] == "!" else found


def _tested(word: Node, scope: ShellScope) -> list[str]:
    """The path, if it is known to be just one."""
    with scope.files.secrets.giving():
        names = Expander(scope, lambda _: COMPUTED).words([word])
    path = scope.files.resolve(scope.directory, names[0]) if len(names) == 1 and names[0] else COMPUTED
    # With a last slash, the test fails for a file that is there.
    return [] if COMPUTED in path or is_glob(path) or names[0].endswith(("/", "/.")) else [path]
