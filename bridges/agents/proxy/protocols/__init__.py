"""The model APIs that the proxy can judge. Nothing here does I/O."""

from turnkeel.bridges.agents.proxy.protocols.anthropic import Anthropic
from turnkeel.bridges.agents.proxy.protocols.chat import Chat
from turnkeel.bridges.agents.proxy.protocols.responses import Responses

CHAT, RESPONSES, ANTHROPIC = Chat(), Responses(), Anthropic()
