"""OpenTelemetry spans and metrics for a keel."""

from turnkeel.bridges.extras import needs

with needs("otel"):
    from turnkeel.bridges.review.otel import instrument

__all__ = ["instrument"]
