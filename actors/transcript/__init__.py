"""Where a value came from: the user, the operator, a field of a result, a result's prose, or nowhere."""

from turnkeel.actors.transcript.tracer import NOTED, SourceKind, Sources, ValueSource

__all__ = ["NOTED", "SourceKind", "Sources", "ValueSource"]
