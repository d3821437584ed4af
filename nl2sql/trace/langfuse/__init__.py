"""Send finished runs to Langfuse, each exactly once, from their trace files.

A run is queued in the `outbox` as it starts. When it ends, the app's `courier` or a command has a
`sender` do one round of `delivery` in a child process. That turns the run's events into
`observations`, with only the text that `disclosure` allows, encodes them in `otlp`, and posts them
through the `client`.

Only `client` and `otlp` import the SDKs, which are slow to load. That is why a child process sends.
"""
