"""Each module defines one command, or a few that belong together."""
