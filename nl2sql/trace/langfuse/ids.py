"""Ids that follow from a run's own, so that any process can name, link to or look for them."""

import hashlib


def trace_id(run_id: str) -> str:
    """The same as the SDK's `Langfuse.create_trace_id(seed=run_id)`."""
    return _digest(run_id)[:32]


def span_id(run_id: str, key: str) -> str:
    return _digest(f"{run_id}/span/{key}")[:16]


def score_id(run_id: str, name: str) -> str:
    return _digest(f"{run_id}/score/{name}")[:32]


def _digest(seed: str) -> str:
    return hashlib.sha256(seed.encode(errors="replace")).hexdigest()
