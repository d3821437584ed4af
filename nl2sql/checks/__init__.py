"""What the database can say about a query, with no model."""
