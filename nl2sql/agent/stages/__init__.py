"""Each module is one stage of answering a question, and `flow.py` gives their order."""
