"""What a tool's result says of its call, where nothing was raised. The wordings are in ``results.toml``."""

import re
from enum import StrEnum
from functools import cache, lru_cache
from typing import Any, NamedTuple

from turnkeel.actors.text.structure import parse
from turnkeel.actors.text.words import load

_EDGE = 400
"""Of a text, only so much of each end is read: an error further in belongs to what the tool fetched."""
_SHORT = 240
_MAX_RECORD = 65_536
_MAX_LITERAL = 4096
"""A longer JSON object is data. So is a longer dict in Python's own notation, which is slow to parse."""
_EXIT_CODE = re.compile(
    r"(?:(?:^|[\[(<]|\bwith )(?:exit|return)[ _]?|\bexited with )(?:code|status)[:=> ]+(-?\d+)", re.M
)
_STATED_CODE = re.compile(
    r"^[\[(<]?(?:(?:the )?(?:command|process) (?:\w+ ){1,2})?(?:(?:exit|return)[ _]?|(?<=exited with )|exited with )"
    r"(?:code|status)[:=> ]{1,3}(-?\d{1,9})(?:</\w+>|[.\])]{0,2})\r?$",
    re.M,
)
_TIMED_OUT = 124
_SIGNALLED = range(129, 160)
_DOUBTFUL_HTTP = frozenset({408, 500, 502, 504, *range(520, 530)})
_NOTHING: tuple[object, ...] = (None, False, "", "none", "null", "None", [], {})


class ResultStatus(StrEnum):
    DONE = "done"
    """Nothing in the result says otherwise."""
    FAILED = "failed"
    UNKNOWN = "unknown"
    """It went wrong in a way that leaves open whether it had its effect, as a time-out or a lost connection does."""


def outcome_of(text: str, tool: str = "", *, raised: bool = False) -> ResultStatus:
    """What ``text`` says came of a call. With ``raised``, it is known to be an error, and only its kind is read.

    ``tool`` keeps "declined" from being a failure of ``decline_invitation``.
    """
    outcome = _read(text, tool, 2)
    if outcome is ResultStatus.DONE and not raised:
        return outcome
    if outcome is ResultStatus.UNKNOWN or _wordings().uncertain.search(_ends(text)):
        return ResultStatus.UNKNOWN
    return ResultStatus.FAILED


def reads_as_failure(text: str, tool: str = "") -> bool:
    """Whether ``text`` plainly says that the call failed. An unknown outcome is no plain failure."""
    return outcome_of(text, tool) is ResultStatus.FAILED


def exit_code_of(text: str) -> int | None:
    """The exit code that a host gives with a command's output: in a field, or on a line of its own at either end."""
    record = _record(text.lstrip())
    if record is None:
        return _stated_code(_ends(text.strip()))
    inner = [value for key, value in record.items() if "envelope" in _roles(key) and isinstance(value, dict)]
    fields = (field for each in (record, *inner) for field in each.items())
    return next((value for key, value in fields if "exit_code" in _roles(key) and type(value) is int), None)


def _stated_code(ends: str) -> int | None:
    """A host puts it before the output or after it, so one that the command itself printed comes second."""
    found = list(_STATED_CODE.finditer(ends))
    if not found:
        return None
    is_heading = not found[0].start() or ends.startswith("output:", found[0].end() + 1) or "chunk id" in ends[:10]
    return int(found[0 if is_heading else -1][1])


def reads_as_running(text: str) -> bool:
    """Whether ``text`` says that a job is still under way."""
    record = _record(text.lstrip())
    if record is not None:
        return _is_running(record, 2)
    head = text[:_EDGE].lower()
    return bool(_wordings().running.search(head)) and not _wordings().finished.search(head)


def _read(text: str, tool: str, depth: int) -> ResultStatus:
    text = text.strip()
    record = _record(text)
    if record is not None:
        return _read_record(record, tool, depth)
    if text.startswith(("[{", '["', "[[", "['")):
        return ResultStatus.DONE
    ends = _ends(text)
    if ("exit" in ends or "return" in ends) and (codes := _EXIT_CODE.findall(ends)):
        stated = _stated_code(ends)
        return _read_exit_code(int(codes[-1][:9]) if stated is None else stated)
    wordings = _wordings()
    if wordings.opening.match(ends.lstrip("\"'[<*❌⚠️ ")) or "\ntraceback (most recent call last)" in ends:
        return ResultStatus.FAILED
    is_brief = len(text) <= _SHORT and "\n" not in text
    for sign, pattern in wordings.short if is_brief and wordings.signs.search(ends) else ():
        if sign in ends and (found := pattern.search(ends)) and not _is_purpose(found[0], tool):
            return ResultStatus.FAILED
    return ResultStatus.DONE


def _read_record(record: dict[str, Any], tool: str, depth: int) -> ResultStatus:
    for key, value in record.items():
        for role in _roles(key):
            outcome = _read_field(role, value, tool, depth)
            if outcome is not ResultStatus.DONE:
                return outcome
    return ResultStatus.DONE


def _read_field(role: str, value: Any, tool: str, depth: int) -> ResultStatus:
    if role == "status":
        return _read_status(value, tool)
    if role == "exit_code" and type(value) is int:
        return _read_exit_code(value)
    if role == "envelope" and depth and isinstance(value, dict):
        return _read_record(value, tool, depth - 1)
    if role == "envelope" and depth and isinstance(value, str):
        return _read(value, tool, depth - 1)
    failed = (
        (role == "error" and value not in _NOTHING)
        or (role == "is_error" and value is True)
        or (role == "is_ok" and value in (False, "false"))
    )
    return ResultStatus.FAILED if failed else ResultStatus.DONE


def _read_status(value: Any, tool: str) -> ResultStatus:
    if type(value) is int and 400 <= value < 600:
        return ResultStatus.UNKNOWN if value in _DOUBTFUL_HTTP else ResultStatus.FAILED
    meaning = _status_meaning(value)
    if meaning == "failed" and not _is_purpose(value.lower(), tool):
        return ResultStatus.FAILED
    return ResultStatus.UNKNOWN if meaning == "unknown" else ResultStatus.DONE


def _read_exit_code(code: int) -> ResultStatus:
    if code < 0 or code == _TIMED_OUT or code in _SIGNALLED:
        return ResultStatus.UNKNOWN
    return ResultStatus.FAILED if code else ResultStatus.DONE


def _is_running(record: dict[str, Any], depth: int) -> bool:
    for key, value in record.items():
        roles = _roles(key)
        if ("status" in roles and _status_meaning(value) == "running") or ("is_finished" in roles and value is False):
            return True
        if depth and isinstance(value, dict) and _is_running(value, depth - 1):
            return True
        if "envelope" in roles and isinstance(value, str) and not value.startswith("{") and reads_as_running(value):
            return True
    return False


def _is_purpose(word: str, tool: str) -> bool:
    """Whether a word of refusal is just what the tool is there to bring about."""
    return word.endswith("ed") and word != "failed" and word[:-2].replace("deni", "deny") in tool.lower()


def _record(text: str) -> dict[str, Any] | None:
    if not text.startswith("{") or len(text) > (_MAX_LITERAL if text.startswith("{'") else _MAX_RECORD):
        return None
    record = parse(text)
    return record if isinstance(record, dict) else None


def _ends(text: str) -> str:
    return (text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]} … {text[-_EDGE:]}").lower()


def _squashed(name: str) -> str:
    return "".join(filter(str.isalpha, name.lower()))


@lru_cache(maxsize=4096)
def _roles(key: object) -> tuple[str, ...]:
    name = _squashed(str(key))
    return tuple(role for role, names in _wordings().fields.items() if name in names)


def _status_meaning(value: Any) -> str | None:
    return _wordings().statuses.get(_squashed(value)) if isinstance(value, str) and len(value) < 20 else None


class _Wordings(NamedTuple):
    fields: dict[str, list[str]]
    statuses: dict[str, str]
    short: list[tuple[str, re.Pattern[str]]]
    signs: re.Pattern[str]
    """Finds any of the words by which ``short`` is keyed."""
    opening: re.Pattern[str]
    uncertain: re.Pattern[str]
    running: re.Pattern[str]
    finished: re.Pattern[str]


@cache
def _wordings() -> _Wordings:
    data = load(__package__, "results")
    statuses = {word: meaning for meaning, words in data["statuses"].items() for word in words}
    patterns = {name: re.compile("|".join(parts)) for name, parts in data["patterns"].items()}
    short = [(sign, re.compile(pattern)) for sign, pattern in data["short"].items()]
    signs = re.compile("|".join(map(re.escape, data["short"])))
    return _Wordings(data["fields"], statuses, short, signs=signs, **patterns)
