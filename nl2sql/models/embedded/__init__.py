"""Run models on this machine, in child processes that the app can always stop."""
