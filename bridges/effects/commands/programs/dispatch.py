"""Works out one command, from the user's table, the built-in ones and the code that they name."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise

from turnkeel.actors.commands import IRREVERSIBLE, EffectKind
from turnkeel.bridges.effects.commands.globs import is_glob
from turnkeel.bridges.effects.commands.outcome import COMPUTED, CommandInHand, Leeway
from turnkeel.bridges.effects.commands.programs import (
    builtins,
    carrying,
    clients,
    containers,
    copying,
    interpreters,
    processes,
    pushing,
    searching,
    version_control,
)
from turnkeel.bridges.effects.commands.programs.invocation import Interpreter, ProgramCall, ShellScope
from turnkeel.bridges.effects.commands.programs.table import Pattern, Program, best, find
from turnkeel.bridges.effects.commands.programs.teaching import (
    Taught,
    by_program,
    exact,
    inherited,
    more_specific,
    named_part,
)
from turnkeel.bridges.effects.commands.verbs import CHANGING_STATEMENT, VERBS, managed, suggested, verb_of
from turnkeel.bridges.terminal import brief

READERS: dict[str, Callable[[ProgramCall, Program], str | None]] = {
    **builtins.READERS,
    **clients.READERS,
    **containers.READERS,
    **copying.READERS,
    **interpreters.READERS,
    **processes.READERS,
    **pushing.READERS,
    **searching.READERS,
    **version_control.READERS,
}
"""Each gives what the program prints, or None where that is not known."""

_UNKNOWN = Program(otherwise="guesses")
_ASSIGNMENT = re.compile(r"\w+=")
_COMMAND = re.compile(r"(sudo|rm|git|kubectl|docker|aws|terraform) [a-z-]")
"""An argument that a program such as tmux will hand to a shell."""
_OUTPUT = re.compile(r"-o|--out(put)?(-?(dir|file|path))?", re.IGNORECASE)
_KINDS = frozenset(kind.value for kind in EffectKind)
_HELPFUL = _KINDS | {"manages", "administers", "guesses", "git", "push", "pull_request", "builds"}


class ProgramDispatcher:
    def __init__(self, programs: Mapping[str, EffectKind], allowed: Sequence[str], shell: Interpreter) -> None:
        self._shell = shell
        self._given = by_program((text, kind.value) for text, kind in programs.items())
        self._allowed = by_program((text, "") for text in allowed)
        self._outer: Taught | None = None
        """What allows the command that the one in hand is run by."""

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
        if (inner := _stood_for(call)) is not None:
            return self._shell.run(inner, scope, stdin)
        program = find(call.name) or _UNKNOWN
        call.split(program.valued)
        allowed, outer = self._allowing(call, program), self._outer
        leeway = Leeway.NONE if allowed is None else Leeway.OPERANDS if allowed.pattern.words else Leeway.PROGRAM
        pattern = best(program.patterns, call)
        self._outer = allowed
        with call.files.outcome.reading(CommandInHand(partial(exact, call), allowed.text if allowed else "", leeway)):
            printed = COMPUTED if self._is_settled(call, program) else _follow(call, program, pattern)
            carrying.follow(call, "git" if call.name == "git" else pattern.action if pattern else program.otherwise)
        self._outer = outer
        return printed

    def _is_settled(self, call: ProgramCall, program: Program) -> bool:
        """Note what the user's table says of the command, and say whether that is all."""
        given = best((each.pattern for each in self._given.get(call.name, ())), call)
        if given is not None:
            call.note(EffectKind(given.action))
        return given is not None and _may_lower(given, call, program)

    def _allowing(self, call: ProgramCall, program: Program) -> Taught | None:
        own = [each for each in self._allowed.get(call.name, ()) if each.pattern.fits(call)]
        candidates = filter(None, [*own, self._outer and inherited(self._outer, call)])
        return next((each for each in candidates if _may_lower(each.pattern, call, program)), None)


def _stood_for(call: ProgramCall) -> list[str] | None:
    """``git-clean`` is ``git clean``, and a jar is the program of its name, if that one destroys."""
    if call.name.startswith("git-") and find(call.name) is None:
        return ["git", call.name.removeprefix("git-"), *call.words[1:]]
    if call.name == "java" and "-jar" in call.words[1:-1]:
        jar, *rest = call.words[call.words.index("-jar") + 1 :]
        name = posixpath.basename(jar).removesuffix(".jar")
        return [name, *rest] if (find(name) or _UNKNOWN).otherwise == "destroys" else None
    return None


def _may_lower(pattern: Pattern, call: ProgramCall, program: Program) -> bool:
    if more_specific(pattern, call, program):
        return False
    is_managed = program.otherwise in ("manages", "administers") and best(program.patterns, call) is None
    if is_managed and _managed(call, program.skip) is EffectKind.DESTROYS:
        return _managed(named_part(call, pattern), program.skip) is EffectKind.DESTROYS
    return True


def _follow(call: ProgramCall, program: Program, pattern: Pattern | None) -> str:
    action = program.otherwise if pattern is None else pattern.action
    skip = program.skip + (len(pattern.words) if pattern else 0)
    if action.startswith(("wraps", "sources")) and skip < len(call.positions):
        # The options after the inner command are its own.
        inner = call.rest(skip)
        call = call.part(call.words[: call.positions[skip]], program.valued)
    else:
        inner = ()
    if _asks_for_help(call, action) and not inner and program is not _UNKNOWN:
        call.note(EffectKind.READS)
        return COMPUTED
    for folder in call.values(*program.chdir):
        call.scope = call.scope.inside(folder)
    _follow_options(call, program)
    if call.name == "git":
        pushing.follow_git(call)
    if call.name in ("docker", "podman", "nerdctl") and containers.ends_its_own(call):
        action = EffectKind.EDITS.value
    if action in READERS:
        printed = READERS[action](call, program)
        return COMPUTED if printed is None else printed
    if action.startswith(("wraps", "sources")):
        return _wrapped(call, action, inner)
    if call.operands[:1] == [COMPUTED] and any(each.words and each.action in IRREVERSIBLE for each in program.patterns):
        call.note(EffectKind.UNREADABLE, f"gives {call.name} a subcommand that is computed")
    if action in _KINDS:
        _note(call, program, EffectKind(action))
    elif action in ("manages", "administers"):
        kind = _managed(call, program.skip)
        is_local = action == "administers" and kind is EffectKind.PUBLISHES
        _note(call, program, EffectKind.ALTERS_SYSTEM if is_local else kind)
    elif action == "guesses":
        _note(call, program, _guess(call))
    else:
        _touch(call, action, call.operands[skip:])
    return COMPUTED


def _asks_for_help(call: ProgramCall, action: str) -> bool:
    last = call.words[-1]
    # A script is given the option, and to BSD's file tools it is one more file.
    if call.operands and action not in _HELPFUL:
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


def _note(call: ProgramCall, program: Program, kind: EffectKind) -> None:
    call.note(kind, spoken=_spoken(call, program) if kind in IRREVERSIBLE else ())
    if kind is EffectKind.RUNS_CODE and call.files.disk is None:
        for path in call.paths(_outputs(call)):
            call.files.produce(path)
    # Of git's plain edits, only a patch changes a file that it names.
    if kind in (EffectKind.RUNS_CODE, EffectKind.EDITS) and (
        call.name != "git" or call.operands[:1] in (["apply"], ["am"])
    ):
        interpreters.hand_over(call)


def _spoken(call: ProgramCall, program: Program) -> tuple[str, ...]:
    """How a person would ask for the command, if that leaves out nothing of it."""
    for each in program.says:
        names = call.operands[len(each.pattern.words) :]
        is_whole = all(each.pattern.names(option) or option[0] in each.free for option in call.options)
        if each.pattern.fits(call) and is_whole and 0 < len(names) < 10 and COMPUTED not in "".join(names):
            return (each.verb, each.thing, *names)
    return ()


def _outputs(call: ProgramCall) -> list[str]:
    """Where a compiler or a generator is told to write, by the options that most of them have."""
    pairs = [*pairwise(call.words[:200]), *(word.partition("=")[::2] for word in call.words[:200])]
    return [value for name, value in pairs if _OUTPUT.fullmatch(name) and value[:1] != "-"]


def _wrapped(call: ProgramCall, action: str, inner: Sequence[str]) -> str:
    scope = call.scope if action == "wraps" else call.scope.elsewhere()
    if action == "sources_elsewhere":
        inner = ["sh", "-c", " ".join(inner)] if inner else ["sh"]
    while inner and (_ASSIGNMENT.match(inner[0]) or inner[0] in ("--", "-")):
        call.files.assigned.update([inner[0].partition("=")[::2]])
        inner = inner[1:]
    if not inner and call.stdin is not None and call.has("-s", "-i"):
        inner = ["sh"]
    if action != "wraps" and not inner:
        call.note(EffectKind.RUNS_CODE)
    return call.shell.run(inner, scope, call.stdin) if inner else COMPUTED


def _managed(call: ProgramCall, skip: int) -> EffectKind:
    if call.words[-1] == "-h" or _is_rehearsal(call):
        return EffectKind.READS
    if any(map(CHANGING_STATEMENT.match, _texts(call))):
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
    # Before a lone `--`, an option is npm's own, and its script runs all the same.
    if call.name == "npm":
        return "--" in call.words and "--dry-run" in call.words[call.words.index("--") :]
    if ("--dry-run", "false") in pairwise(call.words[:200]):
        return False
    return any(value in ("", "true", "client", "server") for value in call.values("--dry-run", "--dryrun"))


def _texts(call: ProgramCall) -> list[str]:
    call.files.budget.spend(len(call.stdin or "") // 8)
    return [*call.operands, *(value for _, value in call.options), call.stdin or ""]


def _guess(call: ProgramCall) -> EffectKind:
    """A program that the tables lack runs code, unless its own words say worse."""
    if (call.has("--help") and call.name != "npm") or _is_rehearsal(call):
        return EffectKind.RUNS_CODE
    if any(map(CHANGING_STATEMENT.match, _texts(call))):
        return EffectKind.DESTROYS
    if interpreters.evaluates(call):
        return EffectKind.RUNS_CODE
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
        if call.name == "mkdir" and not files.is_there(path):
            files.folders.add(path)
