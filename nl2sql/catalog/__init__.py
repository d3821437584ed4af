"""What is known about a database: its tables, keys and stored values."""
