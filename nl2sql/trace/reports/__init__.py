"""A run written out for people to read."""
