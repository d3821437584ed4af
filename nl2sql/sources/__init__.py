"""Open a database, guard and run a query, and cancel it."""
