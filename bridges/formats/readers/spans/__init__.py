"""Traces. Each store's export is turned into flat spans, and the spans of a trace into one conversation."""
