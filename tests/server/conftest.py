import re
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest


@pytest.fixture
def serve(home, monkeypatch):
    """Start the real command on a free port. Its client has the process as `.process`."""
    for name, value in {"SUMMARY": "false", "EFFORT": "fast"}.items():
        monkeypatch.setenv(f"NL2SQL_{name}", value)
    with ExitStack() as stack:

        def start(*flags):
            command = [sys.executable, "-m", "nl2sql", "serve", "--port", "0", *map(str, flags)]
            process = stack.enter_context(
                subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
            )
            stack.callback(process.kill)
            line = next(line for line in process.stderr if line.startswith("Serving"))
            address = re.search(r"http://[\d.:]+", line)[0]
            client = httpx.Client(base_url=address, timeout=60, trust_env=False)
            client.process = process
            return stack.enter_context(client)

        yield start
