"""Say in plain words how a query gets its rows. No model is asked."""
