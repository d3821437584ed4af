"""Query SQLite files."""
