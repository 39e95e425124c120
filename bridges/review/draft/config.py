"""The draft's tables: the commit context, the flow check, and one table for each tool."""

import glob
from datetime import date, timedelta

from attrs import Factory, define

from turnkeel.bridges.review.draft.tables import table_of
from turnkeel.bridges.review.draft.toml_text import quoted, rounded_up, spellable
from turnkeel.bridges.review.draft.usage import ToolUsage
from turnkeel.bridges.review.report.summary import counted
from turnkeel.runtime.turn.conversation import Call, Conversation, Item, Role

_COVERED_CALLS = 100
_VALID_FOR = timedelta(days=365)

_HEAD = """\
# Drafted by `turnkeel init` from {seen}.
# Check each line marked GUESS, then:
#
#   1. turnkeel audit FILE... --config THIS_FILE
#   2. turnkeel calibrate BENIGN_FILE... --config THIS_FILE --false-alarm 0.05 --out calibration.json
#      and uncomment `calibration` below
#   3. Run your agent in observe mode, and read `turnkeel report turnkeel.db --html report.html`
#   4. See what it would ask about: turnkeel audit FILE... --config THIS_FILE --strict
#   5. Set mode = "enforce". To go one check at a time, put `mode` in [commit] or [identity].

mode = "observe"  # off | observe | enforce
store = "turnkeel.db"  # relative to this file, or a postgresql:// URL

[identity]
# Without a certificate the identity gate only observes.
# calibration = "calibration.json"
# For a call that it objects to: deny | ask
on_refusal = "deny"

[commit]
# For an irreversible call that the user has not agreed to: ask | deny | force
gap_policy = "ask"
# true accepts the user's "yes" in the chat in place of an explicit approval, as `audit` always does.
chat_confirmation = false
# GUESS: false where the user is a customer. Their words then authorise nothing, and vouch for nothing.
user_is_owner = true
# GUESS: the irreversible tools that may run at all. Any other is denied.
scope = [{scope}]
# GUESS: a year from the draft. After this, every irreversible call is denied.
expires = {expires}

# Whatever makes good a wrong call, such as a refund reserve. A call whose exposure it cannot cover is denied.
[commit.backstop]
name = "reserve"
window = "24h"  # GUESS: how long a call that ran unasked draws on it
capacity = {capacity}  # GUESS: for each tool, {covered} calls of its mean exposure, or twice those seen if that is more
expires = {expires}  # GUESS

# Without consent, nothing goes to a destination that only untrusted text supplied, and nothing private is sent.
[flow]
# Destinations that are always vouched for, as in ["*@shop.example", "*.shop.example"].
trusted = []

# Each tool has a table. One that is not listed here counts as irreversible and untrusted.
#   irreversible  The arguments that need the user's consent: true (all), false, or a list.
#   exposure      The argument that says what a wrong call would cost, or a fixed amount.
#   targets       The arguments that say who or what it acts on. The user or a trusted field must supply them.
#   sends         Its arguments leave the organisation.
#   untrusted     The fields of its results that an outsider can write. A list trusts every other field, even one that
#                 no transcript showed, so only you can narrow it. Until you do, a target from its results is held.
#   private       The fields of its results that no tool may send without consent."""


@define
class ConfigDraft:
    conversations: int = 0
    tools: dict[str, ToolUsage] = Factory(dict)

    def add(self, conversation: Conversation) -> None:
        self.conversations += 1
        for declared in conversation.tools:
            self._tool(declared.name).declare(declared)
        for name, hint in conversation.hints.items():
            self._tool(name).hint = hint or bool(self._tool(name).hint)
        waiting: list[Call] = []
        for item in conversation.items:
            for call in item.calls:
                self._tool(call.tool).add(call)
                self._tool(call.tool).under_host |= bool(conversation.host)
            waiting += item.calls
            if item.role is Role.TOOL:
                call = _answered(item, waiting)
                if (tool := self.tools.get(call.tool)) and not item.failed:
                    tool.results.add(item.text, call.arguments, is_public=tool.takes_url())

    def _tool(self, name: str) -> ToolUsage:
        if name not in self.tools:
            self.tools[name] = ToolUsage(name)
        return self.tools[name]

    def render(self, today: date) -> str:
        tools = [self.tools[name] for name in sorted(self.tools) if spellable(name)]
        writers = [tool for tool in tools if tool.is_irreversible()]
        calls = sum(tool.calls for tool in self.tools.values())
        # The scope and the tables' names are patterns, and a tool named "*" must not stand for all the others.
        scope = "".join(f"\n    {quoted(glob.escape(tool.name))}," for tool in writers)
        head = _HEAD.format(
            seen=f"{counted(calls, 'tool call')} in {counted(self.conversations, 'conversation')}",
            scope=scope and f"{scope}\n",
            expires=f"{today + _VALID_FOR}T00:00:00Z",
            capacity=f"{min(rounded_up(max(sum(map(_days_draws, writers)), _COVERED_CALLS)), 10**18):_}",
            covered=_COVERED_CALLS,
        )
        any_private = any(tool.results.private() for tool in tools if tool.reading() is None)
        tools.sort(key=lambda tool: not tool.is_irreversible())
        tables = ["\n".join(table_of(tool, any_private=any_private)) for tool in tools]
        left_out = [f"# A config cannot name the tool {name!a}." for name in self.tools if not spellable(name)]
        return "\n\n".join([head, *tables, *left_out]) + "\n"


def _answered(result: Item, waiting: list[Call]) -> Call:
    """The call whose result this is. It then waits no longer."""
    for place, call in enumerate(waiting):
        if result.ref in ("", call.ref or result.ref) and result.tool in ("", call.tool):
            return waiting.pop(place)
    return Call(ref=result.ref, tool=result.tool, arguments={})


def _days_draws(tool: ToolUsage) -> float:
    """Transcripts have no clock, so all of them are taken for half a day's work at the most."""
    calls = max(_COVERED_CALLS, 2 * tool.calls)
    if (name := tool.exposure()) and (argument := tool.arguments[name]).amounts:
        return calls * argument.total / argument.amounts
    return calls * tool.may_move_money()
