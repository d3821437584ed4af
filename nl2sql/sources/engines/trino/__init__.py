"""Query Trino servers."""
