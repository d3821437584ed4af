"""A model run with transformers, in child processes that the app can always stop."""
