"""Notice a reply that repeats itself, as a small model's can until it reaches its cap."""

_ENDING = 30  # characters
_FEWEST_REPEATS = 3
_FEWEST_CHARACTERS = 200


def is_looping(text: str) -> bool:
    """Return whether the text ends in one piece, written over and over with nothing between."""
    before = text.rfind(text[-_ENDING:], 0, -1)
    if before < 0 or len(text) < _FEWEST_CHARACTERS:
        return False
    period = len(text) - _ENDING - before
    repeats = max(_FEWEST_REPEATS, _FEWEST_CHARACTERS // period)
    return text.endswith(text[-period:] * repeats)
