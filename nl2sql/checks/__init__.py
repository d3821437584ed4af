"""Check a query against the database and the question, without asking a model."""
