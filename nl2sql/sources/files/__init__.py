"""Data files as tables that DuckDB can query."""
