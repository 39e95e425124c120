"""Walks the syntax tree, keeping track of the directory, the variables and what each command prints."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from tree_sitter import Node

from turnkeel.actors.commands import EffectKind
from turnkeel.bridges.effects.commands.budget import Unreadable
from turnkeel.bridges.effects.commands.outcome import COMPUTED, MAX_DEPTH
from turnkeel.bridges.effects.commands.programs.dispatch import ProgramDispatcher
from turnkeel.bridges.effects.commands.programs.invocation import FILE, PIPE, ShellScope
from turnkeel.bridges.effects.commands.secrets import Held
from turnkeel.bridges.effects.commands.shell.conditions import BUILT_INS, Absence, absence_after
from turnkeel.bridges.effects.commands.shell.parsing import first_word, lines_of, parse, strays, text_of
from turnkeel.bridges.effects.commands.shell.words import Expander, bounded, positional

_MAX_ROUNDS = 24
"""A loop over more values than this is followed with its variable unknown."""
_SILENT: tuple[list[str], ...] = (
    [],
    [":"],
    ["true"],
    ["cat", "/dev/null"],
    ["echo", "-n"],
    ["echo"],
    ["echo", ""],
    ["printf", ""],
)
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_KEYWORDS = ("!", "{", "if", "then", "elif", "else", "while", "until", "do")
"""After ``!`` or ``time``, the grammar takes these for programs."""
_AS_IT_STANDS = re.compile(r""" *(?:cat|<|xargs|e?grep -v ['"]?\^?#['"]?)[\w ./-]*""")
"""A stage of a pipeline that passes on every assignment in a file."""


class Shell:
    """Each method gives what the code prints. ``stdin`` is None where nothing is piped in."""

    def __init__(self, programs: Mapping[str, EffectKind], allowed: Sequence[str]) -> None:
        self._catalogue = ProgramDispatcher(programs, allowed, self)
        self._depth = 0
        self._functions: dict[str, Node] = {}
        self._called: set[str] = set()

    def source(
        self, text: str, scope: ShellScope, stdin: str | None = None, arguments: Sequence[str] | None = None
    ) -> str:
        if arguments is not None:
            scope.variables.update(positional(arguments))
        printed = self._statement(parse(text, scope.files.budget), scope, stdin)
        scope.files.budget.spend(2 * len(self._functions))
        # A shell that lasts may call them later.
        for name, body in list(self._functions.items()):
            if name not in self._called:
                self._called.add(name)
                self._statement(body, scope.copy(), COMPUTED)
        return printed

    def run(self, words: Sequence[str], scope: ShellScope, stdin: str | None = None) -> str:
        if not words:
            return ""
        scope.files.budget.spend(30 * len(words) + 3 * sum(map(len, words)))
        if words[0] in _KEYWORDS:
            return self._deeper(scope, partial(self.run, words[1:], scope, stdin))
        if words[0] not in self._functions:
            return self._deeper(scope, partial(self._catalogue.run, words, scope, stdin))
        self._called.add(words[0])
        outer = {name: scope.variables.get(name, COMPUTED) for name in positional(())}
        scope.variables.update(positional(words[1:]))
        self._statement(self._functions[words[0]], scope, stdin)
        scope.variables.update(outer)
        return COMPUTED

    def _deeper(self, scope: ShellScope, work: Callable[[], str]) -> str:
        scope.files.budget.spend()
        if self._depth > MAX_DEPTH:
            raise Unreadable(f"is nested more than {MAX_DEPTH} deep")
        self._depth += 1
        printed = work()
        self._depth -= 1
        scope.files.budget.spend(len(printed) // 8)
        return printed

    def _expander(self, scope: ShellScope, stdin: str | None = None) -> Expander:
        return Expander(scope, partial(self._substitute, scope, stdin))

    def _substitute(self, scope: ShellScope, stdin: str | None, node: Node) -> str:
        with scope.files.secrets.capturing() as secrets:
            printed = self._deeper(scope, partial(self._sequence, node, scope.copy(), stdin))
        scope.files.secrets.give(secrets)
        return printed

    def _statement(self, node: Node, scope: ShellScope, stdin: str | None, redirects: Sequence[Node] = ()) -> str:
        scope.files.budget.spend(3 * node.descendant_count + (node.end_byte - node.start_byte) // 16)
        with scope.files.secrets.giving():
            return self._deeper(scope, partial(self._dispatch, node, scope, stdin, redirects))

    def _dispatch(self, node: Node, scope: ShellScope, stdin: str | None, redirects: Sequence[Node]) -> str:
        kind = node.type
        if kind == "redirected_statement":
            return self._redirected(node, scope, stdin, redirects)
        if kind == "list":
            self._list(node, scope, stdin, redirects)
            return COMPUTED
        if kind == "pipeline":
            return self._pipeline(node, scope, stdin, redirects)
        if kind == "negated_command":
            return self._statement(node.named_children[0], scope, stdin, redirects)
        if kind == "command":
            return self._command(node.children, scope, stdin, redirects)
        stdin, diverted = self._redirect(redirects, scope, stdin)
        return _diverting(scope, diverted, partial(self._compound, node, scope, stdin))

    def _compound(self, node: Node, scope: ShellScope, stdin: str | None) -> str:
        match node.type:
            case "comment":
                return ""
            case "program" | "compound_statement" | "do_group" | "variable_assignments" | "else_clause":
                return self._sequence(node, scope, stdin)
            case "subshell":
                return self._sequence(node, scope.copy(), stdin)
            case "variable_assignment":
                self._assign(node, scope, stdin)
                return ""
            case "declaration_command" | "unset_command":
                for child in node.named_children:
                    if child.type == "variable_assignment":
                        self._assign(child, scope, stdin)
                    else:
                        self._declare(child, scope, unsets=node.type == "unset_command")
                return ""
            case "function_definition":
                self._functions[text_of(node.named_children[0])] = node.child_by_field_name("body") or node
                self._called.discard(text_of(node.named_children[0]))
                self._redirect(node.children_by_field_name("redirect"), scope, stdin)
                return ""
            case "for_statement":
                self._for(node, scope, stdin)
            case "while_statement" | "c_style_for_statement":
                if node.type == "c_style_for_statement":
                    scope.variables.update(
                        dict.fromkeys(re.findall(r"\b(\w+) *=", text_of(node).partition(";")[0]), "*")
                    )
                self._repeat(scope, lambda inner: self._sequence(node, inner, stdin))
            case "if_statement" | "elif_clause" | "case_statement" | "case_item":
                self._branches(node, scope, stdin)
            case "file_redirect":
                self._redirect([node], scope, stdin)
                scope.files.secrets.print(scope.files.secrets.given)
            case "test_command" | "binary_expression" | "unary_expression" | "parenthesized_expression":
                self._sequence(node, scope, stdin)
                return ""
            case _:
                self._expander(scope, stdin).value(node)
        return COMPUTED

    def _sequence(self, node: Node, scope: ShellScope, stdin: str | None) -> str:
        printed = ""
        children = node.children
        for child, following in zip(children, [*children[1:], None], strict=False):
            if child.is_named:
                in_background = following is not None and following.type == "&"
                printed = bounded(printed + self._statement(child, scope.copy() if in_background else scope, stdin))
                scope.files.budget.spend(len(printed) // 128)
        return printed

    def _branches(self, node: Node, scope: ShellScope, stdin: str | None) -> None:
        """Afterwards, only what every way through agrees on is known."""
        before, inner, ends = scope.copy(), scope.copy(), []
        shown, joint, is_condition = Absence(), "&&", node.type in ("if_statement", "elif_clause")
        for child in node.children:
            is_condition &= child.type != "then"
            if child.type in ("elif_clause", "else_clause", "case_item"):
                ends.append(inner)
                inner, joint = before.copy(), "||"
                inner.merge(ends)
            if is_condition and child.is_named:
                shown = self._list(child, inner, stdin)
            elif is_condition and child.type == "&":
                shown = Absence()
            elif child.is_named:
                with scope.files.lacking(shown.before(joint)):
                    self._statement(child, inner, stdin)
        scope.merge([*ends, inner])

    def _repeat(self, scope: ShellScope, body: Callable[[ShellScope], object]) -> None:
        """Follow a loop's body until what it changes is unknown."""
        for _ in range(3):
            before, inner = scope.copy(), scope.copy()
            body(inner)
            scope.merge([inner])
            if scope.knows_as_much_as(before):
                return

    def _for(self, node: Node, scope: ShellScope, stdin: str | None) -> None:
        name, body = text_of(node.named_children[0]), node.named_children[-1]
        expander = self._expander(scope, stdin)
        with scope.files.secrets.giving() as secrets:
            values = [word for value in node.children_by_field_name("value") for word in expander.words([value])]
        scope.files.secrets.variables[name] = secrets

        def rounds(inner: ShellScope) -> None:
            for value in values if 0 < len(values) <= _MAX_ROUNDS else [COMPUTED]:
                inner.variables[name] = value
                self._statement(body, inner, stdin)

        self._repeat(scope, rounds)

    def _assign(self, node: Node, scope: ShellScope, stdin: str | None) -> None:
        name, operator, *rest = node.children
        expander = self._expander(scope, stdin)
        with scope.files.secrets.giving() as secrets:
            value = "".join(map(expander.value, rest))
        if secrets or COMPUTED not in value:
            scope.files.secrets.variables[text_of(name)] = secrets
        scope.files.assigned[text_of(name)] = value
        if name.type == "subscript":
            expander.value(name)
        is_plain = name.type == "variable_name" and operator.type == "="
        scope.variables[text_of(name).partition("[")[0]] = value if is_plain else COMPUTED

    def _declare(self, node: Node, scope: ShellScope, *, unsets: bool) -> None:
        """A word of ``export`` or the like that is no plain assignment, such as ``$(cat .env | xargs)``."""
        with scope.files.secrets.giving() as secrets:
            word = self._expander(scope).value(node)
        if word and (unsets or "=" in word):
            scope.variables[word.partition("=")[0]] = COMPUTED
        elif COMPUTED in word:
            is_sure = all(map(_AS_IT_STANDS.fullmatch, text_of(node).strip("$()`").split("|")))
            scope.load(scope.files.secrets.files_of(secrets), is_sure=is_sure)

    def _list(self, node: Node, scope: ShellScope, stdin: str | None, redirects: Sequence[Node] = ()) -> Absence:
        """Commands that are joined by ``&&`` and ``||``, or just one."""
        parts: list[Node] = []
        while node.type == "list":
            node, *rest = node.children
            parts[:0] = [part for part in rest if part.type != "comment"]
        ends: list[ShellScope] = []
        shown, joint = Absence(failed=None), "&&"
        for part in (node, *parts):
            if part.type == "||":
                scope.merge(ends)
                ends.clear()
            if not part.is_named:
                joint = part.type
                continue
            # The grammar gives the last command's redirections to the whole list.
            own = redirects if [part] == parts[-1:] else ()
            with scope.files.lacking(shown.before(joint)):
                self._statement(part, scope, stdin, own)
            is_plain = not own and self._functions.keys().isdisjoint(BUILT_INS)
            shown = shown.joined(joint, absence_after(part, scope) if is_plain else Absence())
            ends.append(scope.copy())
        scope.merge(ends)
        return shown

    def _pipeline(self, node: Node, scope: ShellScope, stdin: str | None, redirects: Sequence[Node]) -> str:
        stages = [stage for stage in node.named_children if stage.type != "comment"]
        flow, piped = scope.files.secrets, Held()
        for stage in stages[:-1]:
            with flow.giving(piped), flow.capturing() as piped:
                stdin = self._statement(stage, scope.copy(), stdin)
        with flow.giving(piped):
            return self._statement(stages[-1], scope.copy(), stdin, redirects) if stages else ""

    def _redirected(self, node: Node, scope: ShellScope, stdin: str | None, outer: Sequence[Node]) -> str:
        body = node.child_by_field_name("body")
        redirects = [child for child in node.named_children if child.type in _REDIRECTS]
        if body is None:
            printed = self._command([], scope, stdin, [*redirects, *outer])
        else:
            printed = self._statement(body, scope, stdin, [*redirects, *outer])
        # The rest of a here-document's first line hangs under it.
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":
                following = redirect.children_by_field_name("right")
                for child in redirect.children:
                    if child.type == "pipeline" and child.children[0].type in ("|", "|&"):
                        printed = self._statement(child, scope, printed)
                    elif child in following:
                        printed = self._statement(child, scope, stdin)
        return printed

    def _command(self, children: Sequence[Node], scope: ShellScope, stdin: str | None, outer: Sequence[Node]) -> str:
        redirects = [*(child for child in children if child.type in _REDIRECTS), *outer]
        expander = self._expander(scope, stdin)
        pieces: list[Node] = []
        for child in children:
            if child.type == "variable_assignment" and not pieces:
                self._assign(child, scope.copy(), stdin)
            elif child.type == "subshell":
                self._statement(child, scope, stdin)
            elif child.type not in (*_REDIRECTS, "comment"):
                pieces.append(child)
        pieces = sorted([*pieces, *strays(redirects)], key=lambda piece: piece.start_byte)
        lines = [[word for group in line for word in expander.words(group)] for line in lines_of(pieces)]
        stdin, diverted = self._redirect(redirects, scope, stdin, empties=lines[-1] in _SILENT)
        if not lines[-1]:
            scope.files.secrets.print(scope.files.secrets.given)
        printed = _diverting(scope, diverted, lambda: "".join([self.run(words, scope, stdin) for words in lines]))
        if diverted and self._catalogue.downloads(lines[-1]):
            scope.files.fetched.update(diverted)
        return printed

    def _redirect(
        self, redirects: Sequence[Node], scope: ShellScope, stdin: str | None, *, empties: bool = False
    ) -> tuple[str | None, list[str]]:
        """The input after ``redirects``, and the paths that the output goes to."""
        expander, diverted = self._expander(scope), []
        for redirect in redirects:
            scope.files.budget.spend(100)
            if redirect.type == "herestring_redirect":
                stdin = expander.value(redirect.named_children[-1]) + "\n"
            elif redirect.type == "heredoc_redirect":
                parts = {child.type: text_of(child) for child in redirect.children}
                body = parts.get("heredoc_body", "")
                stdin = body if re.search(r"""['"\\]""", parts["heredoc_start"]) else expander.document(body)
                diverted += self._redirect(redirect.children_by_field_name("redirect"), scope, stdin)[1]
            elif target := first_word(redirect.children_by_field_name("destination")):
                operator = next(child.type for child in redirect.children if not child.is_named)
                for name in expander.words(target):
                    if operator.startswith("<"):
                        stdin = COMPUTED if name == PIPE or name.startswith("/dev/tcp") else FILE
                        for path in scope.paths(name):
                            scope.files.secrets.give(scope.files.secrets.in_file(path, scope.files.losses))
                    elif name != PIPE and not (operator == ">&" and re.fullmatch(r"\d*-?", name)):
                        _write(scope, name, appends=operator.endswith(">>"), empties=empties)
                        if not re.match("[2-9]", text_of(redirect)):
                            diverted += scope.paths(name)
        return stdin, diverted


def _diverting(scope: ShellScope, paths: list[str], work: Callable[[], str]) -> str:
    """What ``work`` prints, unless that goes to ``paths``."""
    if not paths:
        return work()
    with scope.files.secrets.capturing() as secrets:
        work()
    for path in paths:
        scope.files.secrets.store(secrets, path)
    return ""


def _write(scope: ShellScope, name: str, *, appends: bool, empties: bool) -> None:
    files = scope.files
    for path in scope.paths(name):
        (files.append if appends else files.empty if empties else files.overwrite)(path)
