"""The run: its stages, tools and prompts."""
