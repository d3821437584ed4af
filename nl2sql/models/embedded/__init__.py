"""Run models with transformers, in child processes that the app can always stop."""
