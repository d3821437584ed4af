"""Query DuckDB files, and data files through DuckDB."""
