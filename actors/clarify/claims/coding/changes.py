"""What a call did to files, whichever editing tool or command it used."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from turnkeel.actors.clarify.claims.coding.patterns import LISTS, PATTERNS
from turnkeel.actors.messages import Arguments
from turnkeel.actors.text.lazy import lazy_pattern
from turnkeel.actors.text.shell import ShellStep

PATCH = "*** Begin Patch"
MAX_PATH = 200
_HEADER = lazy_pattern(r"\*\*\* (Add|Update|Delete) File: (.+)|--- (?:a/)?(\S+).*|\+\+\+ (?:b/)?(\S+).*")
_SEARCH_MARKS = lazy_pattern(r"^(?:[<-]{7} SEARCH|={7}|[>+]{7} REPLACE)$", re.MULTILINE)
_IN_PLACE = lazy_pattern(r"-[a-zA-Z0]{0,4}i|--in-place")
_SUBSTITUTION = lazy_pattern(r"(?<![a-zA-Z])s([/|#@,:])((?:\\.|(?!\1)[^\\]){0,400}+)\1((?:\\.|(?!\1)[^\\]){0,400}+)\1")
_ADDRESSED = lazy_pattern(
    r"(?:/((?:\\.|[^/\\])*+)/|\d+)(?:,(?:/(?:\\.|[^/\\])*+/|\+?\d+|\$))? ?\{? ?([diac])(.*)", re.S
)
_REGEX_MARKS = lazy_pattern(r"\\[sb]\*?|\.\*|^\^|\$$|\\")


class FileAct(Enum):
    EDIT = auto()
    WRITE = auto()
    REMOVE = auto()
    MOVE = auto()
    RESTORE = auto()


class EditedFile(NamedTuple):
    act: FileAct
    path: str
    """Empty where the call does not say."""
    old: str = ""
    new: str = ""
    """The text that took the place of ``old``, a whole file's text, or the path that it was moved to."""


def tool_changes(values: Arguments, opened: str) -> list[EditedFile]:
    """Of a tool that is known to change files. One that names none works on the file that was last ``opened``."""
    if patch := next((text for text in _texts(values) if PATCH in text), None):
        return patch_changes(patch)
    path = path_in(values) or opened
    if (content := _first(values, "contents")) is not None:
        return [EditedFile(FileAct.WRITE, path, new=content)]
    if len(parts := _SEARCH_MARKS.split(str(values.get("diff", "")))) > 3:
        return [EditedFile(FileAct.EDIT, path, *pair) for pair in zip(parts[1::3], parts[2::3], strict=False)]
    listed = values.get("edits")
    edits = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    return [
        EditedFile(FileAct.EDIT, path, _first(each, "olds") or "", _first(each, "news") or "")
        for each in edits or [values]
    ]


def path_in(values: Arguments) -> str:
    return _first(values, "paths") or ""


def _first(values: Arguments, role: str) -> str | None:
    return next((value for name, value in values.items() if name in LISTS[role] and isinstance(value, str)), None)


def _texts(values: Arguments) -> Iterator[str]:
    for value in values.values():
        yield from (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str))


def patch_changes(patch: str) -> list[EditedFile]:
    """Of ``apply_patch``'s format or a unified diff. Each hunk is one edit, with its context on both sides."""
    hunks: list[tuple[FileAct, str, list[str], list[str]]] = []
    for line in patch.splitlines():
        if header := _HEADER.fullmatch(line):
            act = {"Add": FileAct.WRITE, "Delete": FileAct.REMOVE}.get(header[1], FileAct.EDIT)
            path = header[2] or header[3] or header[4]
            if header[4] and hunks:
                before = hunks.pop()[1]
                act = FileAct.WRITE if before == "/dev/null" else FileAct.REMOVE if path == "/dev/null" else act
                path = before if act is FileAct.REMOVE else path
            hunks.append((act, path.strip(), [], []))
        elif hunks and line.startswith("@@") and hunks[-1][0] is FileAct.EDIT:
            # Git names the function above the hunk, which need not be the one that the hunk is in.
            context = [] if line.startswith("@@ -") else [line[2:]]
            hunks.append((FileAct.EDIT, hunks[-1][1], [*context], [*context]))
        elif hunks and line[:1] in " +-":
            for side, other in zip(hunks[-1][2:], "+-", strict=True):
                if not line.startswith(other):
                    side.append(line[1:])
    return [EditedFile(act, path, "\n".join(old), "\n".join(new)) for act, path, old, new in hunks]


def step_changes(step: ShellStep, piped: str) -> list[EditedFile]:
    """Of one step of a command. ``piped`` is the text that the step before hands to it, where that is known."""
    program, operands, text = step.program, step.operands, step.fed or piped
    if program == "git" and operands:
        program, operands = f"git {operands[0]}", operands[1:]
    if program in ("apply_patch", "patch", "git apply") and {"--check", "--dry-run"}.isdisjoint(step.words):
        return patch_changes(text or " ".join(operands)) or [EditedFile(FileAct.EDIT, "")]
    if program in ("rm", "git rm", "unlink", "trash") and "--cached" not in step.words:
        return [EditedFile(FileAct.REMOVE, path) for path in operands]
    if program in ("mv", "git mv") and len(operands) == 2:
        return [EditedFile(FileAct.MOVE, operands[0], new=operands[1])]
    if program in ("git checkout", "git restore") and {"-b", "--staged"}.isdisjoint(step.words):
        return [EditedFile(FileAct.RESTORE, path) for path in operands]
    if program == "git reset" and "--hard" in step.words:
        return [EditedFile(FileAct.RESTORE, ".")]
    if program in ("sed", "gsed", "perl") and any(map(_IN_PLACE.match, step.words[1:])):
        return _stream_edits(step)
    if program == "tee":
        return [_written(path, text, "-a" in step.words) for path in operands if _is_code(path)]
    return [_written(step.output, text_of(step), step.appends)] if _is_code(step.output) else []


def text_of(step: ShellStep) -> str:
    """What it prints, where the command itself holds that."""
    if step.program in ("echo", "printf"):
        return " ".join(step.operands).replace("\\n", "\n") + "\n"
    return step.fed if step.program == "cat" else ""


def _is_code(path: str) -> bool:
    return bool(PATTERNS["source"].search(path) or PATTERNS["test_config"].search(path))


def _written(path: str, text: str, appends: bool) -> EditedFile:
    return EditedFile(FileAct.EDIT if appends or not text else FileAct.WRITE, path, new=text)


def _stream_edits(step: ShellStep) -> list[EditedFile]:
    operands = list(filter(None, step.operands))
    count = max(1, step.words.count("-e"))
    pairs = [pair for script in operands[:count] for pair in _replacements(script)][:8] or [("", "")]
    return [EditedFile(FileAct.EDIT, path, *pair) for path in operands[count:] or [""] for pair in pairs]


def _replacements(script: str) -> list[tuple[str, str]]:
    """What a sed script takes out and puts in, as far as its patterns spell that out."""
    if found := _SUBSTITUTION.findall(script):
        return [(_literal(old), _literal(new).replace("&", _literal(old)[:80])) for _, old, new in found]
    if addressed := _ADDRESSED.match(script):
        line, text = _literal(addressed[1] or ""), _literal(addressed[3])
        return [(line, {"d": "", "c": text, "i": f"{text}\n{line}", "a": f"{line}\n{text}"}[addressed[2]])]
    return []


def _literal(pattern: str) -> str:
    return _REGEX_MARKS.sub("", pattern.replace("\\n", "\n"))
