"""Answer questions: `assistant.py` is the way in, and `stages/` does the work."""
