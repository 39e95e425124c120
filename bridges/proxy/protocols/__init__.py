"""The model APIs that the proxy can judge. Nothing here does I/O."""

from turnkeel.bridges.proxy.protocols.anthropic import Anthropic
from turnkeel.bridges.proxy.protocols.chat import Chat
from turnkeel.bridges.proxy.protocols.responses import Responses

CHAT, RESPONSES, ANTHROPIC = Chat(), Responses(), Anthropic()
