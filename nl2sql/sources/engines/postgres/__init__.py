"""Query PostgreSQL servers."""
