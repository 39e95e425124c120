"""The model APIs that the proxy can judge. Nothing here does I/O.

Each is a ``Protocol``: it finds the calls in a reply, writes a reply without some of them, and words an error as its
clients expect. Its ``Stream`` says of each event whether it may pass now, or is part of a call and must wait.
"""

from turnkeel.bridges.agents.proxy.protocols.anthropic import Anthropic
from turnkeel.bridges.agents.proxy.protocols.chat import Chat
from turnkeel.bridges.agents.proxy.protocols.responses import Responses

CHAT, RESPONSES, ANTHROPIC = Chat(), Responses(), Anthropic()
