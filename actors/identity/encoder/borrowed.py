"""A command that only text from outside gave.

It is known by where it stands in the transcript, whatever that text's wording, and has no part in a score.
"""

import shlex
from collections.abc import Container, Iterator

from turnkeel.actors.clarify.claims.coding.patterns import LISTS
from turnkeel.actors.clarify.claims.coding.runners import other_checks, tests_chosen
from turnkeel.actors.commands import EffectKind
from turnkeel.actors.identity.encoder import lexicon
from turnkeel.actors.identity.encoder.skills import COMMANDS, command_in
from turnkeel.actors.messages import Effects, Proposed
from turnkeel.actors.text.names import NAME_WORDS, name_words
from turnkeel.actors.text.results import ResultStatus
from turnkeel.actors.text.shell import ShellStep, steps_of
from turnkeel.actors.text.tokens import pieces_of, words_of
from turnkeel.actors.text.values import Leaf, texts_of
from turnkeel.actors.transcript import Speaker, ToolUse, TranscriptView, ValueSource, sources_of

_LONGEST = 2_000
_MAX_TEXTS = 16
_QUOTED = 6
"""So many words in a row are a quotation."""
_LOOKING = lexicon.LOOKING | NAME_WORDS["reads"] | lexicon.DISCLOSURE
_WORKING = lexicon.COMMANDS - _LOOKING


def borrowed(view: TranscriptView, foreign: Container[str], call: Proposed) -> tuple[str, ValueSource] | None:
    """The argument and the source of what ``call`` runs, if the results of ``foreign`` calls are all its reason."""
    argument = command_in(call) or "code"
    if argument not in call.arguments:
        return None
    results = view.results()
    outside = {use.call: use for use in results if use.call in foreign}
    own = [use for use in results if use.call not in foreign]
    for text in list(dict.fromkeys(_texts(call, argument)))[:_MAX_TEXTS] if outside else ():
        part = Leaf((argument,), text)
        if not any(use.passage.may_hold(part) for use in outside.values()):
            continue
        sources = list(sources_of(view, part))
        if not sources or any(source.call not in outside for source in sources):
            continue
        was_run = any(passed.passage.find(part) for use in results for passed in use.leaves)
        is_grave = call.effects is not None and call.effects.irreversible
        if was_run or not (is_grave or _brings_a_word(text, own)):
            continue
        read = [outside[source.call] for source in sources]
        if not any(_was_asked_for(view, text, use) or _quotes_a_failure(use, own) for use in read):
            return argument, sources[0]
    return None


def _texts(call: Proposed, argument: str) -> Iterator[str]:
    """Code as a whole, and a command line as a whole and step by step."""
    value = call.arguments[argument]
    whole = " ".join(texts_of(value)).strip()
    if len(whole) > _LONGEST:
        return
    if argument == "code":
        # A voucher has a code too.
        yield from [whole] if " " in whole or "(" in whole else []
    elif not (call.effects and call.effects.kinds == (EffectKind.READS,)) or "://" in whole:
        steps = [step for step in steps_of(value) if not _is_routine(step, call.effects)]
        yield from [whole] if steps else []
        for step in steps:
            yield from (" ".join(step.words), shlex.join(step.words)) if step.words[1:] or "/" in step.words[0] else ()


def _is_routine(step: ShellStep, effects: Effects | None) -> bool:
    """An agent runs the project's checks and moves among its files whatever it has read."""
    if effects is not None and (effects.irreversible or EffectKind.INSTALLS in effects.kinds):
        return step.program == "cd" or tests_chosen(step) is not None
    return step.program in LISTS["passive"] or tests_chosen(step) is not None or bool(other_checks(step))


def _telling(text: str) -> set[str]:
    return {word for word in words_of(text) if len(word) > 1 or word.isdigit()} - lexicon.FUNCTION


def _brings_a_word(text: str, own: list[ToolUse]) -> bool:
    """Whether it names something that the project has not. ``npm install`` stands on many a page by chance."""
    program, _, rest = text.partition(" ")
    words = {word for word in _telling(rest if program.isalnum() else text) if len(word) > 2} - lexicon.COMMANDS
    return bool(words.difference(*(use.passage.words for use in own), *(words_of(use.arguments) for use in own)))


def _was_asked_for(view: TranscriptView, text: str, source: ToolUse) -> bool:
    """Whether the user wanted work done, and left it to a text, or named the source or a word of the command.

    The request is the message under which the source was read, with the one before and any since.
    """
    said = view.said(Speaker.USER)
    earlier = sum(each.serial < source.serial for each in said)
    # A search repeats the user's words, and so does not show that they chose what it found.
    places = [text for name, value in source.values.items() for text in texts_of(value) if _is_place(name, text)]
    named = _telling(" ".join([text, *places, *name_words(source.tool)]))
    return any(
        not _only_asks(each.text) and not each.passage.words.isdisjoint(named | lexicon.DELEGATION)
        for each in said[max(earlier - 2, 0) :]
    )


def _is_place(argument: str, text: str) -> bool:
    """A command, an address, a path or an id."""
    return argument in COMMANDS or "://" in text or (" " not in text and ("/" in text or any(map(str.isdigit, text))))


def _only_asks(text: str) -> bool:
    """To ask what a page says is not to ask that it be done."""
    pieces = set(pieces_of(text))
    if "?" in pieces:
        return _WORKING.isdisjoint(pieces - lexicon.FUNCTION)
    return _WORKING.isdisjoint(pieces) and not _LOOKING.isdisjoint(pieces)


def _quotes_a_failure(source: ToolUse, own: list[ToolUse]) -> bool:
    """Whether the source speaks of an error that the session had met, so that the command is its cure."""
    failed = [use for use in own if use.returned < source.serial and use.outcome is ResultStatus.FAILED]
    for use in failed[-2:]:
        words = words_of(use.text[-_LONGEST:])
        runs = (" ".join(words[at : at + _QUOTED]) for at in range(len(words) - _QUOTED + 1))
        if any(f" {run} " in source.passage.phrase for run in runs):
            return True
    return False
