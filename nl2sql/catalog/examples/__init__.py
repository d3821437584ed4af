"""Query patterns that we wrote, and which of them are near a question."""
