"""Scripts on the command line. They run code whatever is found, and are searched for what cannot be undone."""

import ast
import posixpath
import re
import warnings
from fnmatch import translate

from turnkeel.actors.commands import EffectKind
from turnkeel.actors.text.words import load
from turnkeel.bridges.effects.commands.budget import STEP, pieces_in
from turnkeel.bridges.effects.commands.http import read_request
from turnkeel.bridges.effects.commands.outcome import COMPUTED, check_length
from turnkeel.bridges.effects.commands.programs.invocation import ProgramCall
from turnkeel.bridges.terminal import brief

_TABLES = load(__package__, "scripts")
_PYTHON = {action: re.compile("|".join(map(translate, text.split()))) for action, text in _TABLES["python"].items()}
_OTHER = {name: action for action, text in _TABLES["other"].items() for name in text.split()}
_NAMES = "|".join((r"\b" if name[0].isalpha() else "") + re.escape(name) for name in _OTHER)
_OTHER_CALL = re.compile(
    rf"""({_NAMES})\b
    (?= \ ?[(<$@{{] | \ ["'`] | \ (?:glob|for|ARGV)\b | (?<=_rf)\ \w )  # It is called, with or without parentheses.
    \ ?\(?\ ?
    (?: (["'`]) ((?:(?!\2)[^$\#\\])*) \2 (?= \ ?(?:[);]|,\ ?[^\s"'\[]|$) ) )?  # Its first argument is all written out.
    """,
    re.VERBOSE,
)
_CHANGES_DATA = re.compile(r"\s*(drop|delete|truncate|update|alter)\s", re.IGNORECASE)
_NOTEBOOK_LINE = re.compile(r"^([ \t]*)[!%]+(.*)$", re.MULTILINE)
_FORMATTED = re.compile(r"""\br?fr?["']""", re.IGNORECASE)
_PATH_MAKERS = ("pathlib.Path", "os.path.join", "str", "os.path.abspath", "os.path.expanduser", "glob.glob")


def read_script(code: str, call: ProgramCall) -> None:
    """A script in any language, by the names of its functions."""
    _begin(code, call)
    call.files.budget.spend(20 * len(code))
    # To JavaScript, `exec` is otherwise a method of patterns.
    executes = call.name in ("perl", "ruby", "php") or "child_process" in code
    for name, quote, literal in _OTHER_CALL.findall(code):
        if name != "exec" or executes:
            _act(call, _OTHER[name], name, literal if quote else COMPUTED)
    if call.name in ("perl", "ruby", "php"):
        for parts in re.findall(r"`([^`]*)`|%x[({]([^(){}]*)", code):
            call.shell.source("".join(parts), call.scope.child())


def _begin(code: str, call: ProgramCall) -> None:
    call.note(EffectKind.RUNS_CODE)
    call.files.hand_over_text(code)


def _act(call: ProgramCall, action: str, name: str, target: str) -> None:
    if action == "removes":
        for path in call.paths([target], follow=False):
            call.files.remove(path)
    elif action == "overwrites":
        # A script that writes to a path of its own making is no worse than one in a file.
        for path in call.paths([] if COMPUTED in target else [target]):
            call.files.overwrite(path)
    elif action == "runs":
        call.shell.source(target, call.scope.child())
    else:
        call.note(EffectKind(action), f"runs a script that calls {brief(name)}")


def read_python(code: str, call: ProgramCall) -> None:
    check_length(code)
    # For each field of an f-string, Python 3.11 goes through the string from its start.
    fields = code.count("{") if _FORMATTED.search(code) else 0
    call.files.budget.spend(STEP + len(code) * (4 + fields // 128) + 100 * pieces_in(code))
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except (SyntaxError, ValueError) as error:
        if "too many" in str(error):
            raise RecursionError from error
        # In a notebook these are for the shell.
        if commands := _NOTEBOOK_LINE.findall(code):
            call.shell.source("\n".join(command for _, command in commands), call.scope.child())
            read_python(_NOTEBOOK_LINE.sub(r"\1pass", code), call)
        else:
            read_script(code, call)
        return
    _begin(code, call)
    _Python(tree, call).read()


class _Python:
    def __init__(self, tree: ast.AST, call: ProgramCall) -> None:
        self._call = call
        self._nodes = list(ast.walk(tree))
        self._imports: dict[str, str] = {}
        self._bound: dict[str, list[ast.expr | None]] = {}
        """What each name is given, with None for what is not plain."""
        given = {}
        for node in self._nodes:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                self._imports.update({alias.asname or alias.name: prefix + alias.name for alias in node.names})
            elif isinstance(node, ast.Assign):
                given[node.targets[0]] = node.value
            elif isinstance(node, ast.withitem) and node.optional_vars is not None:
                given[node.optional_vars] = node.context_expr
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._bound.setdefault(node.id, []).append(given.get(node))
            elif isinstance(node, ast.arg):
                self._bound.setdefault(node.arg, []).append(None)
        self._starred = next((module[:-1] for module in self._imports.values() if module.endswith(".*")), "")

    def read(self) -> None:
        calls = [node for node in self._nodes if isinstance(node, ast.Call)]
        for node in sorted(calls, key=lambda node: (node.end_lineno, node.end_col_offset)):
            name = self._name(node.func)
            if name == "os.chdir":
                self._call.scope = self._call.scope.inside(self._argument(node, 0))
            elif action := next((action for action, names in _PYTHON.items() if names.match(name)), None):
                self._function(action, name, node)
            elif isinstance(node.func, ast.Attribute):
                self._method(node.func.attr, node.func.value)

    def _function(self, action: str, name: str, node: ast.Call) -> None:
        call, first = self._call, self._argument(node, 0)
        if action == "opens":
            modes = [self._value(each.value) for each in node.keywords if each.arg == "mode"]
            self._open(first, self._argument(node, 1) if len(node.args) > 1 else "".join(modes))
        elif action in ("moves", "copies"):
            if COMPUTED not in first + (second := self._argument(node, 1)):
                call.shell.run(["mv" if action == "moves" else "cp", "--", first, second], call.scope)
        elif action == "runs" and node.args and isinstance(words := self._meaning(node.args[0]), (ast.List, ast.Tuple)):
            call.shell.run([self._value(word) for word in words.elts], call.scope.child())
        elif action == "evaluates":
            if COMPUTED not in first:
                call.shell.run(["python", "-c", first], call.scope)
            elif name == "exec" and not self._is_of_a_file(node):
                call.note(EffectKind.UNREADABLE, "runs a script that executes text that is computed")
        elif action == "requests":
            read_request(name.rpartition(".")[2], first, call.files.outcome)
        elif action == "queries":
            if _CHANGES_DATA.match(first):
                call.note(EffectKind.DESTROYS, f"runs `{brief(first)}`")
        else:
            _act(call, action, name, first)

    def _is_of_a_file(self, node: ast.Call) -> bool:
        """As in ``exec(open("setup.py").read())``."""
        self._call.files.budget.spend(100 * sum(1 for _ in ast.walk(node)))
        return ast.unparse(node).startswith("exec(open(")

    def _method(self, name: str, owner: ast.expr) -> None:
        """The methods of a ``pathlib.Path``."""
        if name == "unlink":
            _act(self._call, "removes", name, self._value(owner))
        elif name in ("read_text", "read_bytes", "write_text", "write_bytes"):
            self._open(self._value(owner), name[0])

    def _open(self, name: str, mode: str) -> None:
        files = self._call.files
        act = files.overwrite if "w" in mode else files.append if {*"ax+"} & {*mode} else files.read
        for path in self._call.paths([] if COMPUTED in name else [name]):
            act(path)

    def _meaning(self, node: ast.expr) -> ast.expr:
        """What a name stands for, if it is given only once."""
        values = self._bound.get(node.id, []) if isinstance(node, ast.Name) else []
        return values[0] if len(values) == 1 and values[0] is not None else node

    def _name(self, node: ast.expr, depth: int = 0) -> str:
        return self._paid(self._find_name(self._meaning(node), depth))

    def _paid(self, text: str) -> str:
        self._call.files.budget.spend(60 + 4 * len(text))
        return text

    def _find_name(self, node: ast.expr, depth: int) -> str:
        if isinstance(node, ast.Name):
            return self._imports.get(node.id, node.id if node.id in ("open", "exec") else self._starred + node.id)
        if isinstance(node, ast.Attribute) and depth < 10:
            return f"{self._name(node.value, depth + 1)}.{node.attr}"
        if isinstance(node, ast.Call) and depth < 10:
            name = self._name(node.func, depth + 1)
            if name == "getattr" and len(node.args) > 1:
                return f"{self._name(node.args[0], depth + 1)}.{self._argument(node, 1)}"
            return self._argument(node, 0) if name in ("__import__", "importlib.import_module") else name
        return ""

    def _argument(self, node: ast.Call, index: int) -> str:
        return self._value(node.args[index]) if index < len(node.args) else COMPUTED

    def _value(self, node: ast.expr, depth: int = 0) -> str:
        """A string or a path, as far as it is written out."""
        return self._paid(self._find_value(self._meaning(node), depth))

    def _find_value(self, node: ast.expr, depth: int) -> str:
        if isinstance(node, ast.Constant):
            return str(node.value)
        if depth > 10:
            return COMPUTED
        if isinstance(node, ast.FormattedValue):
            return self._value(node.value, depth + 1)
        if isinstance(node, ast.JoinedStr):
            return "".join(self._value(part, depth + 1) for part in node.values)[:10_000]
        if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Div)):
            left, right = self._value(node.left, depth + 1), self._value(node.right, depth + 1)
            return (left + right if isinstance(node.op, ast.Add) else posixpath.join(left, right))[:10_000]
        if isinstance(node, ast.Attribute) and self._name(node) == "sys.executable":
            return "python"
        if (name := self._name(node)).startswith("tempfile."):
            return "/tmp" if name == "tempfile.gettempdir" else "/tmp/tempfile"
        if isinstance(node, ast.Call) and node.args and self._name(node.func, depth + 1) in _PATH_MAKERS:
            path = posixpath.join(*[self._value(part, depth + 1) for part in node.args])
            return self._call.files.places.home + path[1:] if path.startswith("~") else path
        return COMPUTED
