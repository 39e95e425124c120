"""Expands the words of a command. What is known only when it runs becomes ``COMPUTED``, and globs stay globs."""

import codecs
import posixpath
import re
from collections.abc import Callable, Sequence
from itertools import zip_longest

from tree_sitter import Node

from turnkeel.bridges.effects.commands.budget import STEP, Budget, Unreadable
from turnkeel.bridges.effects.commands.globs import fits, is_glob
from turnkeel.bridges.effects.commands.outcome import COMPUTED, MAX_CHARACTERS, MAX_DEPTH
from turnkeel.bridges.effects.commands.programs.invocation import PIPE, ShellScope
from turnkeel.bridges.effects.commands.shell.parsing import leading_substitution, parse, text_of

_MAX_WORDS = 256
_BREAK = "\0"
"""Between the words that one expansion gives. A command cannot hold it."""
_QUOTED_BRACES = str.maketrans("{,}", "\1\2\3")
_PLAIN_BRACES = str.maketrans("\1\2\3", "{,}")
_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")
_ACTIVE = re.compile(r"\\(.)|`((?:[^`\\]|\\.)*)`|\$\(|\$\{(\w+)\}|\$(\w+)|\$\{", re.DOTALL)
_PARAMETER = re.compile(r"\$\{?(\w+|[@*#?$!-])(?:(:?[-?]|%%?|##?)([^$`'\"\\}]*))?\}?")


class Expander:
    def __init__(self, scope: ShellScope, run: Callable[[Node], str]) -> None:
        """``run`` follows a substitution, and gives what it prints."""
        self._scope = scope
        self._budget = scope.files.budget
        self._run = run

    def words(self, pieces: Sequence[Node]) -> list[str]:
        """What one word, which the grammar gave in ``pieces``, becomes."""
        text = self._home(pieces, self._join(pieces, quoted=False, depth=0))
        is_bare = all(piece.type not in ("string", "raw_string") for piece in pieces)
        words = [word for word in text.split(_BREAK) if word or not is_bare]
        return [each.translate(_PLAIN_BRACES) for word in words for each in _braces(word, self._budget)]

    def value(self, node: Node) -> str:
        """A word that is not split, such as the value in an assignment."""
        text = self._home([node], self._piece(node, quoted=True, depth=0))
        return text.replace(_BREAK, " ").translate(_PLAIN_BRACES)

    def document(self, text: str) -> str:
        """A here-document, in which the grammar misses some substitutions."""
        self._budget.spend(len(text))
        parts, position = [], 0
        while found := _ACTIVE.search(text, position):
            self._budget.spend(30)
            parts.append(text[position : found.start()])
            position = found.end()
            if found[1] is not None:
                parts.append(found[1] if found[1] in "$`\\" else "" if found[1] == "\n" else found[0])
            elif found[2] is not None:
                parts.append(self._run(parse(found[2], self._budget)))
            elif found[0] == "$(":
                node = leading_substitution(text[found.start() :], self._budget)
                parts.append(self.value(node))
                position = found.start() + len(text_of(node))
            else:
                parts.append(self._variable(found[3] or found[4] or ""))
        return bounded("".join(parts) + text[position:])

    def _home(self, pieces: Sequence[Node], text: str) -> str:
        if not text_of(pieces[0]).startswith("~"):
            return text
        user, slash, rest = text[1:].partition("/")
        return (self._variable("HOME") if not user else f"/home/{user}" if user.isalnum() else COMPUTED) + slash + rest

    def _join(self, nodes: Sequence[Node], *, quoted: bool, depth: int) -> str:
        text = ""
        for node, following in zip_longest(nodes, nodes[1:]):
            # The grammar may give the two halves of $"text" apart.
            if node.type != "$" or following is None or not text_of(following).startswith('"'):
                text = bounded(text + self._piece(node, quoted=quoted, depth=depth + 1))
        return text

    def _piece(self, node: Node, *, quoted: bool, depth: int) -> str:
        if depth > MAX_DEPTH:
            raise Unreadable(f"is nested more than {MAX_DEPTH} deep")
        kind, text = node.type, text_of(node)
        self._budget.spend(STEP + 2 * len(text) + 20 * text.count("\\") + 3 * node.descendant_count)
        if kind in ("concatenation", "command_name", "variable_assignment"):
            return self._join(node.children, quoted=quoted, depth=depth)
        if kind == "raw_string":
            return text[1:-1].translate(_QUOTED_BRACES)
        if kind == "ansi_c_string":
            return _unescaped(text[2:-1]).translate(_QUOTED_BRACES)
        if kind == "translated_string":
            return self._join(node.named_children, quoted=True, depth=depth)
        if kind == "string":
            return self._string(node, depth).translate(_QUOTED_BRACES)
        if kind == "brace_expression":
            return "*"
        if not node.children:
            if "`" in text or "$(" in text:
                self.document(text)
            return re.sub(r"\\(.)", lambda found: found[1].strip("\n").translate(_QUOTED_BRACES), text, flags=re.DOTALL)
        if kind == "process_substitution":
            self._run(node)
            return PIPE
        if kind == "command_substitution":
            value = self._run(node).rstrip("\n")
            self._budget.spend(4 * len(value))
        elif kind in ("simple_expansion", "expansion") and (found := _PARAMETER.fullmatch(text.strip())):
            value = _operate(self._variable(found[1]), found[2], found[3], self._budget)
        else:
            self._join(node.named_children, quoted=True, depth=depth)
            if kind == "expansion" and (named := re.match(r"\$\{(\w+)(?!\w|:?\+)", text)):
                self._variable(named[1])
            if kind == "expansion" and (assigned := re.match(r"\$\{(\w+):?=", text)):
                self._scope.variables[assigned[1]] = COMPUTED
            return "*" if kind == "arithmetic_expansion" else COMPUTED
        if not quoted:
            value = COMPUTED if "IFS" in self._scope.variables else re.sub(r"\s+", _BREAK, value)
        return value.translate(_QUOTED_BRACES)

    def _string(self, node: Node, depth: int) -> str:
        source, start, position, text = node.text or b"", node.start_byte, 1, ""
        for child in node.named_children:
            if child.type != "string_content":
                # The grammar counts the spaces before an expansion into it.
                begins = child.end_byte - start - len((child.text or b"").lstrip())
                text += self._literal(source[position:begins]) + self._piece(child, quoted=True, depth=depth + 1)
                text, position = bounded(text), child.end_byte - start
        return text + self._literal(source[position:-1])

    def _literal(self, source: bytes) -> str:
        return self.document(re.sub(r'\\(["\\])', lambda found: '"' if found[1] == '"' else found[0], source.decode()))

    def _variable(self, name: str) -> str:
        scope = self._scope
        # A number that is not known may be any, and `$!` is a job that this shell started.
        given = {"TMPDIR": "/tmp", "$": "*0", "RANDOM": "*0", "!": "%%"}
        given |= {"PWD": scope.directory, "HOME": scope.files.places.home}
        value = scope.variables.get(name, given.get(name, COMPUTED))
        self._budget.spend(4 * len(value))
        scope.files.secrets.give(scope.files.secrets.in_variable(name, is_known=COMPUTED not in value))
        return value


def bounded(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise Unreadable("expands to more than is read")
    return text


def positional(words: Sequence[str]) -> dict[str, str]:
    """The variables that hold the arguments of a function or a script."""
    everything = _BREAK.join(words)
    return {"@": everything, "*": everything} | {str(n): "".join(words[n - 1 : n]) for n in range(1, 10)}


def _unescaped(text: str) -> str:
    try:
        return codecs.decode(re.sub(r"\\(?![\\abfnrtvxu0-7'\"])", r"\\\\", text).encode("latin-1"), "unicode_escape")
    except UnicodeError:
        return COMPUTED


def _operate(value: str, operator: str | None, operand: str, budget: Budget) -> str:
    """``${name:-default}``, ``${name%suffix}`` and the like."""
    if operator is None or (operator[-1] in "-?" and value):
        return value
    if operator[-1] in "-?":
        return operand if operator == ":-" else COMPUTED
    if (operator, operand) == ("##", "*/"):
        return posixpath.basename(value)
    if COMPUTED in value or len(value) > 256 or (is_glob(value) and is_glob(operand.replace(".*", ""))):
        return COMPUTED
    cuts = range(len(value) + 1)
    budget.spend(len(cuts) * (10 + len(operand) // 4))
    for cut in cuts if operator in ("#", "%%") else reversed(cuts):
        if fits(value[:cut] if operator[0] == "#" else value[cut:], operand, budget):
            return value[cut:] if operator[0] == "#" else value[:cut]
    return value


def _braces(word: str, budget: Budget) -> list[str]:
    done, waiting = [], [word]
    while waiting:
        current = waiting.pop()
        budget.spend(40 + len(current))
        if found := _BRACES.search(current):
            budget.spend(found[1].count(",") * len(current) // 8)
            waiting += [current[: found.start()] + part + current[found.end() :] for part in found[1].split(",")[::-1]]
        else:
            done.append(re.sub(r"\{\w+\.\.\w+\}", "*", current))
        if len(done) + len(waiting) > _MAX_WORDS:
            raise Unreadable("expands to more than is read")
    return done
