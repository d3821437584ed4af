"""State the version, in a module that any other can import without a circle."""

__version__ = "0.1.0"
