"""Read HTTP's Retry-After, which is a number of seconds or a date."""

import time
from email.utils import parsedate_to_datetime


def seconds_until(retry_after: str | None) -> float | None:
    """Return how many seconds the header asks us to wait, or None if it is absent or malformed."""
    text = (retry_after or "").strip()
    try:
        if text.replace(".", "", 1).isdecimal():
            return float(text[:12])
        return max(parsedate_to_datetime(text).timestamp() - time.time(), 0)
    except ValueError:
        return None
