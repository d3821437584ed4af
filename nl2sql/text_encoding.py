"""The one call that tells how a user's text file is encoded."""

from charset_normalizer import CharsetMatch, from_bytes

# Offered every code page, the library takes 'Zürich' for Urdu.
ENCODINGS = {"utf_8": "UTF-8", "utf_32": "UTF-32", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


def decoded(data: bytes) -> CharsetMatch | None:
    # With no chunk to judge by its looks, the library never passes over valid UTF-8.
    return from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=list(ENCODINGS), preemptive_behaviour=False
    ).best()
