"""Guarded nodes for a LangGraph graph of your own."""

from turnkeel.bridges.extras import needs

with needs("langchain"):
    from turnkeel.bridges.agents.adapters.langchain.nodes import Nodes

__all__ = ["Nodes"]
