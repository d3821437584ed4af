"""Supply the example queries that a model is shown: general patterns, and some on its schema."""
