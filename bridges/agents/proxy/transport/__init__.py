"""HTTP on both sides of the proxy. Nothing here knows a model API.

``client`` is the agent's side, over ASGI, and ``upstream`` the provider's. Headers and bodies cross as they were sent,
and what is at hand together is written together. ``codings`` decompresses a copy for those who must read it.
"""
