"""Stand in for Ollama and answer at once, so that a benchmark times only our own work.

A question's last number N gets SQL that counts the demo's orders up to N. One with the word
"everything" gets 100,000 rows, from a reply that streams for a second.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

MANY_ROWS = "SELECT a.order_id, a.status, a.ordered_on, b.city FROM orders a, stores b, range(99)"


class Handler(BaseHTTPRequestHandler):
    """This handler answers the few routes of Ollama that a run uses."""

    def log_message(self, *_: Any) -> None:
        pass

    def do_GET(self) -> None:
        self.send({"models": []})

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/show":
            return self.send({"capabilities": ["completion"], "model_info": {}})
        asked = body["messages"][-1]["content"].rpartition("Question:")[2]
        number = ["1", *re.findall(r"\d+", asked)][-1]
        pieces = [f"SELECT count(*) FROM orders WHERE order_id <= {number}"]
        if body.get("format"):
            pieces = ['{"correct": true, "summary": "Here it is."}']
        elif "everything" in asked:
            pieces = list(MANY_ROWS)
        parts = [{"message": {"role": "assistant", "content": piece}} for piece in pieces]
        return self.send(*parts[:-1], parts[-1] | {"done": True})

    def send(self, *parts: object) -> None:
        with suppress(ConnectionError):
            self.send_response(200)
            self.end_headers()
            for part in parts:
                self.wfile.write(json.dumps(part).encode() + b"\n")
                time.sleep(1 / len(parts) if parts[1:] else 0)


@contextmanager
def scripted_ollama() -> Iterator[None]:
    """Run the stand-in in a process of its own, with OLLAMA_HOST pointing at it."""
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        os.environ["OLLAMA_HOST"] = f"127.0.0.1:{server.stdout.readline().strip()}"
        try:
            yield
        finally:
            server.kill()


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        print(listening.server_port, flush=True)
        listening.serve_forever()
