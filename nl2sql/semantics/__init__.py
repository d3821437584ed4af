"""Give the model one flat table to write on, and compile what it writes for the real tables."""
