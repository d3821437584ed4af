"""Choose the part of a large schema that a question needs."""
