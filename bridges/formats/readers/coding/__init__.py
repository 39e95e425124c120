"""The files that coding agents keep of their own sessions, with a module for each agent.

Most are a ``Log``: entries that add to one conversation. A host writes text of its own in the user's role, so each
reader also tells what the person typed from what they did not.
"""
