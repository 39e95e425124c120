"""Shells and interpreters. Code on the command line is read; a script in a file only ``runs_code``."""

import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise

from turnkeel.actors.commands import EffectKind
from turnkeel.bridges.effects.commands.outcome import COMPUTED
from turnkeel.bridges.effects.commands.programs.invocation import FILE, PIPE, TYPED, ProgramCall
from turnkeel.bridges.effects.commands.programs.scripts import read_python, read_script
from turnkeel.bridges.effects.commands.programs.table import Program
from turnkeel.bridges.effects.commands.verbs import CHANGING_STATEMENT, migrates_back, suggested
from turnkeel.bridges.terminal import brief

_SED_WRITES = re.compile(r"(?:^|[;{}\d$]|/[gpiI]*) ?[wW] (\S+)$", re.MULTILINE)
_SED_RUNS = re.compile(r"(?:^|[;{]) ?[\d,$]*e(?: |$)|^s(\W)(?:(?!\1).)*\1(?:(?!\1).)*\1[gpiI]*e[gpiI]*$")
_AWK_WRITES = re.compile(r'\bprintf?\b[^;{}\n]{0,400}?(>>?|\|)\s*"([^"]*)"\s*(?:[;}\n]|$)')
_AWK_READS = re.compile(r'"([^"\n]*)"\s*\|\s*getline')
_TEST_RUNNER = re.compile(r"(?:^|/)run[_-]?tests?(?:\.\w+)?$")
"""Its words name tests, whatever those are about."""
_SCRIPT_NAME = re.compile(r"[\w./-]+\.(?:rb|php|py)")
_CHANGES_RECORDS = re.compile(
    r"""(?:\.|::|->|&:)(?:(?:force|bulk)_?)?(?:delete|destroy|truncate|drop|purge|wipe|flush|update|save)(?:_\w+|[A-Z]\w*|all|db)?\b
    | Migrat\w{0,6}\W.{0,80}?\b(?:down|rollback)\b
    | \b[a-z]{2,20}_delete(?:_[a-z]{2,20})?\(
    | \b(?:migrate:(?:fresh|re(?:set|fresh)|rollback)|db:(?:wipe|drop|reset|purge)|call_command\W+(?:flush|reset_db))
    | ["']\s*(?i:drop\s+(?:table|database|schema)|truncate|delete\s+from|update\s+\S+\s+set|alter\s+table)\b""",
    re.VERBOSE,
)
_EMPTIES_TABLES = re.compile(
    r"""\.(?:delete_all|destroy_all|deleteMany|dropDatabase|dropTable\w*|flush(?:all|db|All|Db))\b
    | \.sync\(\s*\{\s*force:\s*true
    | (?:query|exec|execute|run|[rR]aw\w{0,6}|sql)\(?\s*["'`]\s*
      (?i:drop\s+(?:table|database|schema)|truncate|delete\s+from)\b""",
    re.VERBOSE,
)
"""Outside a console, ``delete`` and ``update`` are as often said of a map."""
_FRAMEWORKS = ("manage.py", "artisan", "rails")
_EVALUATING = re.compile(r"-e|--eval|--execute|(?:\w+[:-])?eval|rpc")
_OPTION_VERBS = re.compile(r"--(delete|destroy|purge|drop|wipe|erase|prune|publish)(-.*)?|--(remove|flush|truncate)")


def by_words(call: ProgramCall, program: str, operands: Sequence[str]) -> EffectKind | None:
    """What the first words after a program or a script suggest, if that cannot be undone."""
    if _TEST_RUNNER.search(program):
        return None
    if migrates_back([program, *operands[:6]]) or any(map(CHANGING_STATEMENT.match, operands[:20])):
        return EffectKind.DESTROYS
    return suggested([*operands[:4], *(name for name, _ in call.options if _OPTION_VERBS.fullmatch(name))])


def hand_over(call: ProgramCall) -> None:
    """A program whose work is not known may change any file that its words or its input name."""
    names = [word.rpartition("=")[2] for word in call.words[1:200] if len(word) < 1000]
    for path in call.paths(name for name in names if "." in name or "/" in name):
        call.files.hand_over(path)
    call.files.hand_over_text(call.stdin or "")


def check_fetched(call: ProgramCall, script: str) -> None:
    if script == PIPE or (call.files.fetched and not call.files.fetched.isdisjoint(call.paths([script]))):
        call.note(EffectKind.UNREADABLE, "runs a script that it downloads or computes")


def _script_file(call: ProgramCall) -> None:
    check_fetched(call, call.operands[0])
    if _is_a_frameworks(call):
        return
    if call.stdin == TYPED and "-i" in call.words[: call.positions[0]] and call.name not in ("perl", "ruby"):
        _readable(call, TYPED)
    call.note(by_words(call, call.operands[0], call.operands[1:]) or EffectKind.RUNS_CODE)
    hand_over(call)


def evaluates(call: ProgramCall) -> bool:
    """Follow what a program that is not known hands to an application, as ``sail artisan`` and ``mix run -e`` do."""
    for at, word in enumerate(call.words[1:4], 1):
        if word in _FRAMEWORKS and call.words[at + 1 :]:
            call.shell.run(call.words[at:], call.scope, call.stdin)
            return True
    for before, code in pairwise(call.words[:20]):
        if _EVALUATING.fullmatch(before):
            _note_records(call, code, _CHANGES_RECORDS)
    return False


def _note_records(call: ProgramCall, code: str, pattern: re.Pattern[str]) -> None:
    call.files.budget.spend(len(code))
    if found := pattern.search(code):
        call.note(EffectKind.DESTROYS, f"changes the application's data with `{brief(found[0])}`")


def _is_a_frameworks(call: ProgramCall) -> bool:
    """If the script is a web framework's own, read it by that one's table."""
    if is_known := (name := posixpath.basename(call.operands[0])) in _FRAMEWORKS:
        call.shell.run([name, *call.words[call.positions[0] + 1 :]], call.scope, call.stdin)
    return is_known


def _console(call: ProgramCall, program: Program) -> None:
    """``rails runner``, ``artisan tinker`` and ``manage.py shell`` run code against the application's database."""
    named = call.values(*program.code) or [word for word in call.operands[1:2] if not _SCRIPT_NAME.fullmatch(word)]
    is_piped = "-" in named or not (named or call.operands[1:])
    for code in [_piped(call)] if is_piped else [_readable(call, each) for each in named]:
        (read_python if call.name in ("manage.py", "django-admin", "django", "flask") else read_script)(code, call)
        _note_records(call, code, _CHANGES_RECORDS)
    call.note(EffectKind.RUNS_CODE)


def _own_part(call: ProgramCall, program: Program) -> ProgramCall:
    """The options before the script, since those after it are the script's."""
    return call.part(call.words[: call.positions[0]] if call.positions else call.words, program.valued)


def _piped(call: ProgramCall) -> str:
    """The code on standard input, if there is any to read."""
    if call.stdin is None or call.stdin == FILE:
        call.note(EffectKind.RUNS_CODE)
        return ""
    return _readable(call, call.stdin)


def _readable(call: ProgramCall, code: str) -> str:
    call.files.budget.spend(len(code))
    if code == TYPED:
        call.note(EffectKind.UNREADABLE, f"opens {call.name}, into which anything can then be typed unseen")
        return ""
    if re.search(f"^\\s*{COMPUTED}\\w*\\s*$", code):
        call.note(EffectKind.UNREADABLE, f"gives {call.name} code that is downloaded or computed")
        return ""
    return code


def _takes_stdin(call: ProgramCall) -> bool:
    return not call.operands or call.operands[0] in ("-", "/dev/stdin")


def _shell(call: ProgramCall, program: Program) -> str | None:
    own = _own_part(call, program)
    if own.has("-n") and not own.has("-c"):
        return None
    if own.has("-c", "--command") and call.operands:
        code, *arguments = call.rest(0)
        scope = call.scope.child()
        scope.variables["0"] = "".join(arguments[:1])
        return call.shell.source(_readable(call, code), scope, call.stdin, arguments[1:])
    if _takes_stdin(call) or own.has("-s"):
        return call.shell.source(_piped(call), call.scope.child())
    _script_file(call)
    if call.name in ("source", "."):
        call.scope.load(call.paths(call.operands[:1]))
    return None


def _python(call: ProgramCall, program: Program) -> None:
    own = _own_part(call, program)
    for name, value in own.options:
        if name == "-m" and value:
            start = next(index for index, word in enumerate(call.words) if index and word.endswith(value))
            call.shell.run(
                [value.partition(".")[0] if value.startswith("turnkeel") else value, *call.words[start + 1 :]],
                call.scope.child(),
                call.stdin,
            )
            return
        if name == "-c":
            read_python(_readable(call, value), call)
            return
    if _takes_stdin(call):
        read_python(_piped(call), call)
    else:
        _script_file(call)


def _interpreter(call: ProgramCall, program: Program) -> None:
    """node, perl, ruby, php and the like."""
    own = _own_part(call, program)
    codes = own.values(*program.code) or (call.operands[1:2] if call.operands[:1] == ["eval"] else [])
    for code in codes or ([_piped(call)] if _takes_stdin(call) else []):
        read_script(_readable(call, code), call)
        _note_records(call, code, _EMPTIES_TABLES)
    if call.name in ("perl", "ruby") and own.has("-i"):
        for path in call.paths(call.operands if codes else call.operands[1:]):
            call.files.edit(path)
    elif not codes and not _takes_stdin(call):
        _script_file(call)


def _sed(call: ProgramCall, _: Program) -> None:
    operands = [operand for operand in call.operands if operand]
    scripts = call.values("-e", "--expression")
    if not scripts and not call.has("-f", "--file"):
        scripts, operands = operands[:1], operands[1:]
    for script in scripts:
        if _SED_RUNS.search(script):
            call.note(EffectKind.UNREADABLE, f"has sed run commands: `{brief(script)}`")
        for path in call.paths(_SED_WRITES.findall(script)):
            call.files.overwrite(path)
    if call.has("-i", "-I") or any(name.startswith("--i") for name, _ in call.options):
        for path in call.paths(operands):
            call.files.edit(path)


def _awk(call: ProgramCall, _: Program) -> None:
    if call.has("-f", "--file"):
        call.note(EffectKind.RUNS_CODE)
        return
    script = "".join(call.values("-e") or call.operands[:1])
    # Each `print` is followed for 400 characters, so that 64 may reach one string.
    call.files.budget.spend(len(script) * min(script.count("print"), 64))
    if re.search(r"\bsystem\s*\(", script):
        read_script(script, call)
    for command in _AWK_READS.findall(script):
        call.shell.source(command, call.scope.child())
    for operator, target in _AWK_WRITES.findall(script):
        if operator == "|":
            call.shell.source(target, call.scope.child(), COMPUTED)
        else:
            for path in call.paths([target]):
                (call.files.append if operator == ">>" else call.files.overwrite)(path)
    if "inplace" in call.values("-i"):
        for path in call.paths(call.operands[1:]):
            call.files.edit(path)


READERS = {
    "shell": _shell,
    "python": _python,
    "interpreter": _interpreter,
    "console": _console,
    "sed": _sed,
    "awk": _awk,
}
