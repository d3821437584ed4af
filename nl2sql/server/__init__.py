"""This package holds the HTTP and MCP servers, which are thin layers over an assistant."""
