"""The proxy for an MCP server, local or remote.

``relay`` passes JSON-RPC lines between two ``Peer``s, the client and the server, and judges each ``tools/call`` before
it goes on. A held call is put to the client's user as a form, where the client shows forms (``asking``). ``running``
follows each call that was sent to its result. ``process`` and ``remote`` make either kind of server look like a peer.
"""
