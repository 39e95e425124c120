"""What statements of SQL do. Only a statement that is known to read passes.

The dialect is not known, and dialects disagree on where a string or a comment ends. So the text is split under each
of three, and whatever any of them finds counts.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise
from typing import TYPE_CHECKING, NamedTuple

from turnkeel.actors.commands import EffectKind
from turnkeel.actors.text.words import load, word_set
from turnkeel.bridges.effects.commands.budget import Budget, Unreadable
from turnkeel.bridges.effects.commands.outcome import MAX_DEPTH, CommandEffects, check_length
from turnkeel.bridges.effects.commands.sql.grammar import parses, tokenize
from turnkeel.bridges.effects.commands.verbs import VERBS
from turnkeel.bridges.terminal import brief

if TYPE_CHECKING:
    from sqlglot.tokenizer_core import Token

_LISTS = {name: word_set(text) for name, text in load(__package__, "statements").items()}
_SPLITTING = ("postgres", "mysql", "tsql")
_PARSING = (*_SPLITTING, "sqlite", "duckdb", "bigquery", "snowflake", "clickhouse", "oracle", "spark")
_ACTING = VERBS["destroys"] | {"cancel", "kill", "create", "update", "insert", "exec", "abort"}
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?s\b")
_FUNCTIONS = (("truncate", "("), ("insert", "("), ("merge", "("))
_QUOTED = "'"


class _Statement(NamedTuple):
    words: list[str]
    """In lower case, with a quote mark for each string and before each quoted name."""
    text: str


def read_sql(text: str, outcome: CommandEffects) -> None:
    check_length(text)
    if re.search(r"/\*M?!", text):
        raise Unreadable("has a comment that MySQL would run")
    understood = False
    for statements in _splittings(text, outcome.budget):
        kinds = [_kind(statement, outcome.budget) for statement in statements]
        understood = understood or (bool(kinds) and None not in kinds)
        for statement, kind in zip(statements, kinds, strict=True):
            if kind is not None:
                outcome.note(kind, f"runs `{brief(statement.text)}`")
    if not understood:
        outcome.note(EffectKind.UNREADABLE, f"has SQL that is not understood: `{brief(text)}`")


def _splittings(text: str, budget: Budget) -> Iterator[list[_Statement]]:
    seen = []
    for dialect in _SPLITTING:
        # To MySQL, two dashes begin a comment only before a space.
        source = re.sub(r"--(?=[^\s-])", "- ", text) if dialect == "mysql" else text
        tokens = tokenize(source, dialect, budget)
        if tokens is None:
            continue
        statements = []
        for is_end, group in groupby(tokens, lambda token: token.token_type.name == "SEMICOLON"):
            if not is_end:
                run = list(group)
                words = [word for token in run for word in _words(token)]
                statements.append(_Statement(words, source[run[0].start : run[-1].end + 1]))
        if statements not in seen:
            seen.append(statements)
            yield statements


def _words(token: "Token") -> list[str]:
    kind = token.token_type.name
    if kind == "IDENTIFIER":
        return [_QUOTED + token.text.lower()]
    return [_QUOTED] if kind.endswith("STRING") else token.text.lower().split()


def _kind(statement: _Statement, budget: Budget) -> EffectKind | None:
    """None for a statement that is not understood."""
    words = statement.words
    if max(accumulate((word in "([") - (word in ")]") for word in words), default=0) > MAX_DEPTH:
        raise Unreadable(f"is nested more than {MAX_DEPTH} deep")
    head = next((word for word in words if word != "("), "")
    if head in _LISTS["queries"]:
        kind = _inner_kind(words)
        return kind if kind is not EffectKind.READS or _parses(statement.text, budget) else None
    if head in ("explain", "describe", "desc") and not _LISTS["executing"].isdisjoint(words):
        explained = next((word for word in words[1:] if word not in _LISTS["explain_options"]), "")
        return _inner_kind(words) if explained in _LISTS["queries"] else EffectKind.DESTROYS
    if head == "explain" and "go" not in words:
        return EffectKind.READS
    if head in ("explain", "describe", "desc", "show"):
        return _inner_kind([word for word in words if word != "create"])
    if head == "pragma":
        return _pragma_kind(words)
    if head == "copy" and ("to", "stdout") in pairwise(words):
        return _inner_kind(words)
    if head in ("begin", "start", "declare") and "cursor" not in words and "@" not in words:
        # Otherwise it opens a block of procedural code.
        return EffectKind.READS if _LISTS["transaction"].issuperset(words[1:]) else EffectKind.UNREADABLE
    if head in _LISTS["session"]:
        return EffectKind.ALTERS_SYSTEM if not _LISTS["beyond_session"].isdisjoint(words) else _inner_kind(words)
    if words[:2] == ["alter", "table"] and "add" in words[3:8] and _LISTS["reshaping"].isdisjoint(words[1:]):
        return EffectKind.PUBLISHES
    if head in _LISTS["publishes"] and not {"replace", "overwrite", "update"}.isdisjoint(words):
        return EffectKind.DESTROYS
    return next((kind for kind in EffectKind if head in _LISTS.get(kind.value, ())), None)


def _pragma_kind(words: list[str]) -> EffectKind:
    name = "".join(words[3:4] if words[2:3] == ["."] else words[1:2])
    is_read = name in _LISTS["pragmas"] or (words[-1] == name and name not in _LISTS["acting_pragmas"])
    return EffectKind.READS if is_read else EffectKind.ALTERS_SYSTEM


def _inner_kind(words: list[str]) -> EffectKind:
    """What is inside a statement that begins as a read: a CTE that deletes, INTO, or a function that acts."""
    kind = EffectKind.READS
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if after == "(" and _acts(word.lstrip(_QUOTED)):
            return EffectKind.DESTROYS
        is_name = before in (".", "as", "for", "key", "[", "`", "@", ":") or (word, after) in _FUNCTIONS
        if word in _LISTS["inner_changes"] and not is_name:
            return EffectKind.DESTROYS
        if word == "into" and after != "@":
            kind = EffectKind.PUBLISHES
    return kind


def _acts(function: str) -> bool:
    if function in _LISTS["functions"] or function.startswith(("drop", "delete", "purge")):
        return True
    is_of_values = function.startswith(("json", "array_", "map_", "list_", "object_", "struct_"))
    return "_" in function and not is_of_values and not _ACTING.isdisjoint(function.split("_"))


def _parses(text: str, budget: Budget) -> bool:
    text = _PLACEHOLDER.sub("1", text)
    return any(parses(text, dialect, budget) for dialect in _PARSING)
