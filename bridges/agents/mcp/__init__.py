"""The proxy for an MCP server, local or remote."""
