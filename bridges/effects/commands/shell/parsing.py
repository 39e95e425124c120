"""tree-sitter-bash, kept to a bounded time and put right where it differs from bash."""

import re
import time
from collections.abc import Iterator, Sequence

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Point

from turnkeel.bridges.effects.commands.budget import STEP, Budget, Unreadable
from turnkeel.bridges.effects.commands.outcome import check_length
from turnkeel.bridges.terminal import brief

_BASH = Language(tree_sitter_bash.language())
_BEFORE_A_BACKSLASH = re.compile(rb"\n(?:((?:[ \t]*+\\\n)++)|(?=\\))")
_LONE_DASH = re.compile(rb'(?<=[ \t])-(?=[ \t]++(?:\d++[<>]|\$"))')
_MAX_PIPES = 2000
"""The grammar's time on a broken pipeline grows with the square of its length, and cannot be interrupted."""
_MAX_HEREDOCS = 64
"""On one line. The grammar's scanner has a fixed space for those that are open."""
_SHORT_BYTES = 1000
_CHUNK = 128
_ROUND = 1500
"""What the hundred operations between two reports of progress cost."""
_MAX_SECONDS = 0.4
"""Of CPU time. Only recovery from errors, which progress does not always show, takes so long within the budget."""


def parse(source: str, budget: Budget) -> Node:
    check_length(source)
    budget.spend(STEP + len(source))
    if source.count("|") > _MAX_PIPES or any(line.count("<<") > _MAX_HEREDOCS for line in source.splitlines()):
        raise Unreadable("has too many parts to follow")
    data = source.encode(errors="replace")
    if is_short := len(data) <= _SHORT_BYTES:
        budget.spend(len(data) * (20 + len(data) // 16))
    if b"\0" not in data and (is_short or _is_quick(data, budget)):
        root = Parser(_BASH).parse(data).root_node
        for mend in (_with_lines_parted, _with_lone_dashes):
            if (mended := mend(root, data, budget)) != data:
                return parse(mended.decode(), budget)
        if not root.has_error:
            return root
    raise Unreadable(f"does not parse as a shell command: `{brief(source)}`")


def _with_lines_parted(root: Node, data: bytes, budget: Budget) -> bytes:
    """The grammar reads on over a line end if the next line starts with a backslash.

    A space before the backslash stops that, unless it only continues the line, and then it can go.
    """
    parts, done = [], 0
    for found in _BEFORE_A_BACKSLASH.finditer(data):
        budget.spend(STEP)
        node = root.descendant_for_byte_range(found.start(), found.start() + 1) or root
        is_between_words = node.child_count and node.type not in ("string", "heredoc_body", "heredoc_redirect")
        if node.type == "word" or (found[1] and is_between_words):
            parts += [data[done : found.start() + 1], b"" if found[1] else b" "]
            done = found.end()
    return b"".join([*parts, data[done:]])


def _with_lone_dashes(root: Node, data: bytes, budget: Budget) -> bytes:
    """The grammar drops the dash of ``cd - 2>&1``, unless it is quoted."""

    def quoted(found: re.Match[bytes]) -> bytes:
        budget.spend(STEP)
        node = root.descendant_for_byte_range(*found.span()) or root
        return b"'-'" if node.type in ("command", "redirected_statement", "file_redirect") else found[0]

    return _LONE_DASH.sub(quoted, data)


def _is_quick(data: bytes, budget: Budget) -> bool:
    """A trial that counts the parser's operations, and the text that it reads, which may be the same text many times.

    It gives up at the first error, since recovering from errors is what takes long.
    """
    deadline = time.thread_time() + _MAX_SECONDS

    def read(offset: int, _: Point) -> bytes:
        # Given part of a character, the lexer asks again, and crashes if the text has ended by then.
        return data[offset : offset + _CHUNK].decode(errors="ignore").encode() if budget.allows(2 * _CHUNK) else b""

    def stops(_: int, has_error: bool) -> bool:
        return has_error or not budget.allows(_ROUND) or time.thread_time() > deadline

    try:
        return not Parser(_BASH).parse(read, progress_callback=stops).root_node.has_error
    except ValueError:
        return False
    finally:
        budget.spend()


def leading_substitution(text: str, budget: Budget) -> Node:
    """The ``$(...)`` that ``text`` begins with, whatever follows it."""
    for length in (200, _SHORT_BYTES):
        # What follows it is mostly no shell, so this pays for errors.
        budget.spend(270 * length)
        root = Parser(_BASH).parse(text[:length].encode(errors="replace")).root_node
        node = root.descendant_for_byte_range(0, 2)
        while node is not None and node.start_byte == 0:
            if node.type in ("command_substitution", "arithmetic_expansion") and not node.has_error:
                return node
            node = node.parent
    raise Unreadable(f"has a substitution that does not parse: `{brief(text)}`")


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def first_word(nodes: list[Node]) -> list[Node]:
    return next(iter(lines_of(nodes)[0]), [])


def strays(redirects: Sequence[Node]) -> Iterator[Node]:
    """The arguments that come after a redirection, which the grammar hangs under it."""
    for redirect in redirects:
        destinations = redirect.children_by_field_name("destination")
        yield from destinations[len(first_word(destinations)) :]
        yield from redirect.children_by_field_name("argument")
        yield from strays(redirect.children_by_field_name("redirect"))


def lines_of(pieces: Sequence[Node]) -> list[list[list[Node]]]:
    """Commands, their words and the words' pieces, by what lies between the pieces.

    The grammar splits a word at an escaped line end, and sometimes reads on over a plain one.
    """
    lines: list[list[list[Node]]] = [[]]
    previous = None
    for piece in pieces:
        gap = b" " if previous is None else _between(previous, piece).replace(b"\\\n", b"")
        if b"\n" in gap:
            lines.append([])
        if gap:
            lines[-1].append([])
        lines[-1][-1].append(piece)
        previous = piece
    return lines


def _between(first: Node, second: Node) -> bytes:
    width = second.start_byte - first.end_byte
    if first.end_point[0] == second.start_point[0]:
        return b" " * width
    holder = second
    while holder.start_byte > first.end_byte and holder.parent is not None:
        holder = holder.parent
    start = first.end_byte - holder.start_byte
    return (holder.text or b"")[start : start + width]
