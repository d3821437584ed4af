"""Write a sentence about a result with no model, and check one that a model wrote."""
