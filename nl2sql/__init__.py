"""Ask a database plain questions with a local model, and watch it work."""

__version__ = "0.1.0"
