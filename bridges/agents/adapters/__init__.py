"""Adapters for agent frameworks.

Each framework's package turns its hooks into calls of one ``Harness``. That finds the session, tells it what is new in
the conversation, and takes a tool call from verdict to result. A held call becomes the framework's own kind of pause.
When the run resumes, perhaps in another process, ``resuming`` finds the call in the journal, and ``admission`` joins
the verdict with what people answered. The adapters use private names, so pyproject.toml bounds each framework's
version.
"""
