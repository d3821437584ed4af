"""Learn a source's tables, keys and stored values, and match a question's words to them."""
