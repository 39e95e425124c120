"""Where a value came from: the user, the operator, a field of a result, a result's prose, or nowhere."""

from turnkeel.actors.sources.tracer import NOTED, SourceKind, Sources, Trace

__all__ = ["NOTED", "SourceKind", "Sources", "Trace"]
