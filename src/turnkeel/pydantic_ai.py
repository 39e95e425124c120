"""A capability for pydantic-ai agents."""

from turnkeel.bridges.extras import needs

with needs("pydantic-ai"):
    from turnkeel.bridges.agents.adapters.pydantic_ai.capability import capability

__all__ = ["capability"]
