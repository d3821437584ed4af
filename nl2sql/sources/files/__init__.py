"""Turn data files into tables that DuckDB can query."""
