"""The OpenAI Agents SDK.

``agent`` makes a copy of an agent whose tools, hooks and handoffs lead to ``turns``. The SDK asks whether a call needs
approval before it runs it, so a call is judged then, and a held one is an interruption of the run. ``runs`` keeps what
must outlast that pause, and ``tools`` runs a call with the very values that were judged.
"""
