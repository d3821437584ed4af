"""Define the events of a run, keep them in trace files, and turn them into steps and reports."""
