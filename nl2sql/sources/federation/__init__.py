"""Join a server's tables with files, by copying into DuckDB the part that a query needs."""
