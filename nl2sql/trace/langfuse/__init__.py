"""Send finished runs to Langfuse, each exactly once, from their trace files.

Only `client` and `otlp` import the SDKs. They are slow to load, so the app leaves them to a child
process.
"""
