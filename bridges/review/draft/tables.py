"""One tool's table: whether it needs consent, what a wrong call would cost, and its labels."""

import glob
import textwrap
from collections.abc import Iterator

from turnkeel.actors.clarify.flow.labels import Label
from turnkeel.bridges.effects.commands.tools import ToolForm
from turnkeel.bridges.review.draft.toml_text import key, quoted, remark, spellable, written
from turnkeel.bridges.review.draft.usage import ToolUsage
from turnkeel.bridges.review.report.summary import counted

_KEYS = {
    ToolForm.SHELL: "shell",
    ToolForm.SQL: "sql",
    ToolForm.HTTP: "http",
    ToolForm.WRITE: "path",
    ToolForm.EDIT: "path",
}
_COPIES = ("cc", "bcc")
_FIELDS_SHOWN = 40
_WIDTH = 118
_ANNOTATED = "from its annotations"


def table_of(tool: ToolUsage, *, any_private: bool) -> Iterator[str]:
    yield f"[tools.{key(glob.escape(tool.name))}]"
    yield from (f"# {line}" for line in textwrap.wrap(_seen(tool), _WIDTH, break_on_hyphens=False))
    yield from _commitment(tool)
    yield from _of_calls(tool, any_private)
    yield from _of_results(tool)


def offered(tool: ToolUsage) -> Label | None:
    """The narrower `untrusted` that its table offers in a comment, if it does."""
    narrower = tool.results.narrower()
    return None if narrower is True or _is_closed(tool) or tool.takes_url() or tool.is_judged_by_call() else narrower


def _seen(tool: ToolUsage) -> str:
    unused = ", ".join(name for name in tool.arguments if name not in tool.passed)
    if tool.calls:
        seen = f"{counted(tool.calls, 'call')}, with {', '.join(tool.passed) or 'no arguments'}."
    else:
        seen = "Offered, but never called."
    if unused:
        seen += f" It {'also ' * bool(tool.calls)}takes {unused}."
    if offered(tool) is not None:
        fields = list(tool.results.fields)
        more = f" and {len(fields) - _FIELDS_SHOWN:,} more" if len(fields) > _FIELDS_SHOWN else ""
        seen += f" Its results have {', '.join(fields[:_FIELDS_SHOWN])}{more}."
    return remark(seen)


def _commitment(tool: ToolUsage) -> Iterator[str]:
    why, reading = "GUESS from its name" if tool.hint is None else _ANNOTATED, tool.reading()
    if not tool.is_irreversible():
        yield f"irreversible = false  # {why}"
    elif reading is None:
        if guarded := tool.guarded():
            free = remark(", ".join(argument for argument in tool.arguments if argument not in guarded))
            yield f"irreversible = {written(tuple(guarded))}  # {why}; GUESS: {free} is only a remark"
        else:
            yield f"irreversible = true  # {why}"
        yield from _exposure(tool)
    else:
        if reading.form in _KEYS:
            yield f"{_KEYS[reading.form]} = {quoted(reading.argument)}  # GUESS: each call is judged by what it does"
        else:
            yield "# GUESS: a hook judges each call by what it does. Anywhere else, it counts as irreversible."
        yield "exposure = 0  # GUESS: it moves no money"


def _exposure(tool: ToolUsage) -> Iterator[str]:
    if name := tool.exposure():
        argument = tool.arguments[name]
        so_far = f", up to {argument.largest:,.15g} so far" if argument.amounts else ""
        yield f"exposure = {quoted(name)}  # GUESS: a sum of money{so_far}"
        if without := tool.readable - argument.amounts:
            yield f"# It was missing or no amount in {counted(without, 'call')}. Enforce denies such a call."
    elif tool.may_move_money():
        yield "# GUESS: it may move money, but no argument is the sum. With no `exposure`, each call draws 1."
    else:
        yield "exposure = 0  # GUESS: it moves no money"


def _of_calls(tool: ToolUsage, any_private: bool) -> Iterator[str]:
    reading, addresses_people = tool.reading(), tool.addresses_people()
    if reading is None and (tool.is_irreversible() or addresses_people):
        yield _targets(tool)
    elif reading is not None and tool.is_irreversible() and reading.form is not ToolForm.SQL:
        yield "targets = []  # GUESS: what a call does decides, and not where its words came from"
    if tool.takes_url():
        yield "sends = true  # GUESS: it takes a URL, or reaches the web"
    elif addresses_people:
        yield "sends = true  # GUESS: it mails, posts or publishes"
    elif tool.open_world:
        yield f"sends = true  # {_ANNOTATED}"
    elif any_private and reading is not None and reading.form is ToolForm.SHELL and not tool.under_host:
        yield "sends = true  # GUESS: a command could carry another tool's private values out"


def _targets(tool: ToolUsage) -> str:
    targets = tool.targets()
    if targets == tuple(tool.arguments) or not all(map(spellable, targets)):
        return "targets = true  # GUESS: every argument"
    if tool.has_schema and not any("." in name for name in targets):
        return f"targets = {written(targets)}  # GUESS"
    # A list frees whatever it leaves out, and nearly every tool that mails can send a copy.
    if tool.mails() and (copies := tuple(name for name in _COPIES if name not in tool.arguments)):
        return f"targets = {written(targets + copies)}  # GUESS; no call passed {' or '.join(copies)}, so check those"
    return f"targets = {written(targets)}  # GUESS; add any that no call passed"


def _is_closed(tool: ToolUsage) -> bool:
    """A mailbox is a closed world to its server, and strangers write in it all the same."""
    return tool.open_world is False and not (tool.results.has_foreign_text or tool.takes_url())


def _of_results(tool: ToolUsage) -> Iterator[str]:
    if _is_closed(tool):
        yield f"untrusted = false  # {_ANNOTATED}"
    elif (narrower := offered(tool)) is None:
        yield "untrusted = true  # GUESS"
    else:
        fields = "no other field" if narrower else "none of its fields"
        yield f"untrusted = true  # GUESS; if outsiders can write {fields}: {written(narrower)}"
    if private := tool.results.private():
        why = ": a result held personal details, under no field's name" if private is True else ""
        yield f"private = {written(private)}  # GUESS{why}"
