"""Hold a query's rows, and sort, filter and write them as text."""
