"""Give the command and the environment that run one of our modules in a child process."""

import os
import sys


def child_command(module: str) -> list[str]:
    # -P keeps a stray json.py in the user's working folder from being imported.
    return [sys.executable, "-P", "-m", module]


def child_environment() -> dict[str, str]:
    # A checkout that was never installed is found only through our own path.
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
