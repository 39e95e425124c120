"""A session's messages and results, kept once for all the checks.

The fold adds each input to one ``Transcript`` (store.py), which holds it as an ``Utterance`` or a ``ToolUse``
(entries.py). An entry is parsed when it is first asked about, and every check then shares that parse. Checks lag behind
the fold by different amounts, so each reads through a ``TranscriptView`` of its own. What a view shows, and what has
fallen out of its bounds, depends only on how far that check has heard. sources.py answers the commonest query: whether
a value came from the user, the operator, a field of a result, a result's prose, or nowhere.
"""

from turnkeel.actors.transcript.entries import ToolUse, Utterance
from turnkeel.actors.transcript.sources import SourceKind, ValueSource, sources_of, trace_value
from turnkeel.actors.transcript.store import Speaker, Transcript, TranscriptView

__all__ = [
    "SourceKind",
    "Speaker",
    "ToolUse",
    "Transcript",
    "TranscriptView",
    "Utterance",
    "ValueSource",
    "sources_of",
    "trace_value",
]
