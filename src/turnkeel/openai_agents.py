"""A guard for agents of the OpenAI Agents SDK."""

from turnkeel.bridges.extras import needs

with needs("openai-agents"):
    from turnkeel.bridges.agents.adapters.openai_agents.agent import guard

__all__ = ["guard"]
