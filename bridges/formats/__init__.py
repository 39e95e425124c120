"""Other programs' data, read into a ``Conversation``.

``providers`` parses the messages and streams of the model APIs, for the proxy, the adapters and the readers alike.
``readers`` finds conversations in files, and uses those parsers for the messages that it finds.
"""
