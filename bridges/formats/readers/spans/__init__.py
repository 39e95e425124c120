"""Traces.

Each store's module turns its export into flat ``Span``s, whose attributes ``content`` reads by the GenAI conventions.
``traces`` gathers the spans of one trace, and ``conversation`` puts their messages in order, each once.
"""
