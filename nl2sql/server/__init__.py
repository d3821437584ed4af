"""The HTTP and MCP servers: thin layers over an Assistant."""
