"""A commented config, drafted from the tool calls in recorded conversations.

``usage`` and ``results`` gather what the conversations show of each tool, by the ``shapes`` of names and values.
``tables`` words that as the tool's table, and ``config`` as the whole file. ``rules`` then audits the conversations
under that draft, and suggests the allow rules that would save the most holds.

What stands in the draft errs to safety. A label that would trust more is only offered, in a comment.
"""

import pickle
import tempfile
from collections.abc import Iterable
from datetime import date

from turnkeel.bridges.review.draft.config import ConfigDraft
from turnkeel.bridges.review.draft.rules import drafted_rules
from turnkeel.runtime.turn.conversation import Conversation


def draft(conversations: Iterable[Conversation], today: date) -> str:
    """The config as text, or nothing if there is no conversation."""
    tables = ConfigDraft()
    # The rules are tried under the drafted tables, and standard input cannot be read twice.
    with tempfile.TemporaryFile() as spool:
        for conversation in conversations:
            tables.add(conversation)
            pickle.dump(conversation, spool)
        if not tables.conversations:
            return ""
        spool.seek(0)
        text = tables.render(today)
        return text + drafted_rules(text, tables.tools, (pickle.load(spool) for _ in range(tables.conversations)))
