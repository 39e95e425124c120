"""LangChain and LangGraph.

``middleware`` wraps the model and tool calls of ``create_agent``, and ``nodes`` offers the same to a graph of one's
own. ``tools`` lets a tool validate its arguments once, so that it runs with the very values that were judged. A held
call is a LangGraph interrupt (``pauses``). The name of the class ``Turnkeel`` is in users' checkpoints, as that of a
node.
"""
