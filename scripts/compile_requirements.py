"""Write requirements.txt: the exact versions, in this environment, of what pyproject.toml needs.

Run it where torch is a CPU build. CUDA's libraries then stay out of the file, and a CUDA build of
torch brings the ones that it wants.
"""

from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

HEADER = "# Compiled from pyproject.toml by `make requirements`.\n"


def collect(name: str, extras: frozenset[str], seen: set[tuple[str, frozenset[str]]]) -> None:
    for line in distribution(name).requires or []:
        needed = Requirement(line)
        marker = needed.marker
        if marker and not any(marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            continue
        key = (str(canonicalize_name(needed.name)), frozenset(needed.extras))
        if key not in seen:
            seen.add(key)
            collect(*key, seen)


def main() -> None:
    seen: set[tuple[str, frozenset[str]]] = set()
    collect("nl2sql", frozenset(), seen)
    names = sorted({name for name, _ in seen})
    pins = (f"{name}=={Version(distribution(name).version).public}\n" for name in names)
    Path("requirements.txt").write_text(HEADER + "".join(pins))


if __name__ == "__main__":
    main()
