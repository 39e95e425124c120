"""Works out one command, from the user's table, the built-in ones and the code that they name."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from turnkeel.actors.commands import IRREVERSIBLE, EffectKind
from turnkeel.bridges.effects.commands.globs import is_glob
from turnkeel.bridges.effects.commands.outcome import COMPUTED, brief
from turnkeel.bridges.effects.commands.programs import (
    builtins,
    clients,
    copying,
    interpreters,
    searching,
    version_control,
)
from turnkeel.bridges.effects.commands.programs.invocation import Interpreter, ProgramCall, ShellScope
from turnkeel.bridges.effects.commands.programs.table import Pattern, Program, best, find
from turnkeel.bridges.effects.commands.verbs import VERBS, managed, suggested, verb_of

READERS: dict[str, Callable[[ProgramCall, Program], str | None]] = {
    **builtins.READERS,
    **clients.READERS,
    **copying.READERS,
    **interpreters.READERS,
    **searching.READERS,
    **version_control.READERS,
}
"""Each gives what the program prints, or None where that is not known."""

_UNKNOWN = Program(otherwise="guesses")
_ASSIGNMENT = re.compile(r"\w+=")
_STATEMENT = re.compile(
    r"\s*+((drop|truncate|alter)\s+(table|database|schema|keyspace)|delete\s+from|(insert|merge)\s+into|update\s+\S+\s+set)\s",
    re.IGNORECASE,
)
_COMMAND = re.compile(r"(sudo|rm|git|kubectl|docker|aws|terraform) [a-z-]")
"""An argument that a program such as tmux will hand to a shell."""
_OUTPUT = re.compile(r"-o|--out(put)?(-?(dir|file|path))?", re.IGNORECASE)
_KINDS = frozenset(kind.value for kind in EffectKind)


class ProgramDispatcher:
    def __init__(self, programs: Mapping[str, EffectKind], shell: Interpreter) -> None:
        self._shell = shell
        self._given: dict[str, list[Pattern]] = {}
        for text, kind in programs.items():
            name, _, rest = text.strip().partition(" ")
            self._given.setdefault(posixpath.basename(name), []).append(Pattern.read(kind.value, rest))

    def downloads(self, words: Sequence[str]) -> bool:
        program = find(posixpath.basename(words[0])) if words else None
        return program is not None and program.otherwise in ("curl", "wget", "httpie")

    def run(self, words: Sequence[str], scope: ShellScope, stdin: str | None) -> str:
        call = ProgramCall(words, stdin, scope, self._shell)
        if COMPUTED in call.name or (call.name != "[" and is_glob(call.name) and "." not in call.name):
            call.note(EffectKind.UNREADABLE, f"runs a command that is computed: `{brief(' '.join(words[:20]))}`")
            return COMPUTED
        if "/" in words[0]:
            interpreters.check_fetched(call, words[0])
            if posixpath.dirname(words[0]) not in ("/bin", "/sbin", "/usr/bin", "/usr/sbin"):
                call.note(EffectKind.RUNS_CODE)
        program = find(call.name) or _UNKNOWN
        call.split(program.valued)
        if given := best(self._given.get(call.name, ()), call):
            call.note(EffectKind(given.action))
            return COMPUTED
        return _follow(call, program)


def _follow(call: ProgramCall, program: Program) -> str:
    pattern = best(program.patterns, call)
    action = program.otherwise if pattern is None else pattern.action
    skip = program.skip + (len(pattern.words) if pattern else 0)
    if action.startswith(("wraps", "sources")) and skip < len(call.positions):
        # The options after the inner command are its own.
        inner = call.rest(skip)
        call = ProgramCall(call.words[: call.positions[skip]], call.stdin, call.scope, call.shell)
        call.split(program.valued)
    else:
        inner = ()
    if _asks_for_help(call, action) and not inner and program is not _UNKNOWN:
        call.note(EffectKind.READS)
        return COMPUTED
    for folder in call.values(*program.chdir):
        call.scope = call.scope.inside(folder)
    _follow_options(call, program)
    if action in READERS:
        printed = READERS[action](call, program)
        return COMPUTED if printed is None else printed
    if action.startswith(("wraps", "sources")):
        return _wrapped(call, action, inner)
    if call.operands[:1] == [COMPUTED] and any(each.words and each.action in IRREVERSIBLE for each in program.patterns):
        call.note(EffectKind.UNREADABLE, f"gives {call.name} a subcommand that is computed")
    if action in _KINDS:
        _note(call, EffectKind(action))
    elif action in ("manages", "administers"):
        kind = _managed(call, program.skip)
        _note(call, EffectKind.ALTERS_SYSTEM if action == "administers" and kind is EffectKind.PUBLISHES else kind)
    elif action == "guesses":
        _note(call, _guess(call))
    else:
        _touch(call, action, call.operands[skip:])
    return COMPUTED


def _asks_for_help(call: ProgramCall, action: str) -> bool:
    last = call.words[-1]
    # A script is given the option, and to BSD's file tools it is one more file.
    if call.operands and action not in (*_KINDS, "manages", "administers", "guesses", "git"):
        return False
    if last in ("--help", "-help") and call.has(last):
        return True
    return len(call.words) == 2 and last in ("--version", "-version")


def _follow_options(call: ProgramCall, program: Program) -> None:
    for path in call.paths(call.values(*program.outputs)):
        call.files.overwrite(path)
    for path in call.paths(call.values(*program.folders)):
        call.files.append(posixpath.join(path, "…"))
    for script in call.values(*program.scripts):
        call.shell.source(script, call.scope.child(), call.stdin)


def _note(call: ProgramCall, kind: EffectKind) -> None:
    call.note(kind)
    if kind is EffectKind.RUNS_CODE and call.files.disk is None:
        for path in call.paths(_outputs(call)):
            call.files.produce(path)
    # Of git's plain edits, only a patch changes a file that it names.
    if kind in (EffectKind.RUNS_CODE, EffectKind.EDITS) and (
        call.name != "git" or call.operands[:1] in (["apply"], ["am"])
    ):
        interpreters.hand_over(call)


def _outputs(call: ProgramCall) -> list[str]:
    """Where a compiler or a generator is told to write, by the options that most of them have."""
    pairs = [*pairwise(call.words[:200]), *(word.partition("=")[::2] for word in call.words[:200])]
    return [value for name, value in pairs if _OUTPUT.fullmatch(name) and value[:1] != "-"]


def _wrapped(call: ProgramCall, action: str, inner: Sequence[str]) -> str:
    scope = call.scope if action == "wraps" else call.scope.elsewhere()
    if action == "sources_elsewhere":
        inner = ["sh", "-c", " ".join(inner)] if inner else ["sh"]
    while inner and (_ASSIGNMENT.match(inner[0]) or inner[0] in ("--", "-")):
        inner = inner[1:]
    if not inner and call.stdin is not None and call.has("-s", "-i"):
        inner = ["sh"]
    if action != "wraps" and not inner:
        call.note(EffectKind.RUNS_CODE)
    return call.shell.run(inner, scope, call.stdin) if inner else COMPUTED


def _managed(call: ProgramCall, skip: int) -> EffectKind:
    if call.words[-1] == "-h" or _is_rehearsal(call):
        return EffectKind.READS
    if any(map(_STATEMENT.match, _texts(call))):
        return EffectKind.DESTROYS
    # After an option that the table does not list, a word may be its value. It then never says that the command reads.
    options = set(call.options)
    is_sure = [(call.words[position - 1], "") not in options for position in call.positions]
    words = [
        word
        for index, word in enumerate(call.operands[:100])
        if is_sure[index] or (any(is_sure[index:]) and verb_of(word) not in VERBS["reads"])
    ]
    return managed(words[skip:] or call.operands[skip:], [name for name, _ in call.options])


def _is_rehearsal(call: ProgramCall) -> bool:
    return any(value in ("", "true", "client", "server") for value in call.values("--dry-run", "--dryrun"))


def _texts(call: ProgramCall) -> list[str]:
    call.files.budget.spend(len(call.stdin or "") // 8)
    return [*call.operands, *(value for _, value in call.options), call.stdin or ""]


def _guess(call: ProgramCall) -> EffectKind:
    """A program that the tables lack runs code, unless its own words say worse."""
    if call.has("--help") or _is_rehearsal(call):
        return EffectKind.RUNS_CODE
    if any(map(_STATEMENT.match, _texts(call))):
        return EffectKind.DESTROYS
    for text in filter(_COMMAND.match, call.words[1:]):
        call.shell.source(text, call.scope.child())
    return interpreters.by_words(call, call.name, call.operands) or suggested([call.name]) or EffectKind.RUNS_CODE


def _touch(call: ProgramCall, action: str, names: Sequence[str]) -> None:
    files = call.files
    act = {
        "creates": files.create,
        "appends": files.append,
        "rewrites": files.edit,
        "overwrites": files.overwrite,
        "removes": files.remove,
    }[action]
    for path in call.paths(names, follow=action != "removes"):
        act(path)
