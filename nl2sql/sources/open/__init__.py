"""Turn the names that the user gave into one open source."""
