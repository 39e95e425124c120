"""The ways in for a running agent: framework adapters, the HTTP and MCP proxies, and coding agents' hooks.

Each translates its host's messages and calls for a session's ``Guard``, and the verdict back into what the host
understands. None judges anything itself, and all pass the one suite in ``tests/conformance``.
"""
