"""Middleware for LangChain's ``create_agent``."""

from turnkeel.bridges.extras import needs

with needs("langchain"):
    from turnkeel.bridges.agents.adapters.langchain.middleware import middleware

__all__ = ["middleware"]
