"""A stand-in for Ollama's HTTP API, for what the real test model cannot be made to do."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import serving
from tests.support.scripted import HANG


class FakeOllama:
    def __init__(
        self, *replies, models=("qwen3:8b",), capabilities=("completion", "tools"), facts=None
    ):
        # Each is text, a message's fields, a list of parts, (status, error[, wait]), or HANG.
        self.replies = list(replies)
        self.models = list(models)
        self.capabilities = list(capabilities)
        self.facts = facts or {}  # further fields that are listed and shown, by a model's name
        self.prompt_end = "<|end|><|assistant|>"  # what the template puts after the last message
        self.renderings = []
        self.chats = []
        self.headers = []
        self.address = ""
        self.chatting = threading.Event()
        self.hung_up = threading.Event()

    @contextmanager
    def running(self):
        handler = type("Handler", (_Handler,), {"ollama": self})
        with serving(handler) as self.address:
            yield self


class _Handler(BaseHTTPRequestHandler):
    ollama: FakeOllama

    def log_message(self, *_):
        pass

    def send(self, *parts, status=200, retry_after=None):
        self.send_response(status)
        if retry_after is not None:
            self.send_header("Retry-After", retry_after)
        self.end_headers()
        self.wfile.write("".join(json.dumps(part) + "\n" for part in parts).encode())

    def do_GET(self):
        ollama = self.ollama
        self.send({"models": [{"model": n, **ollama.facts.get(n, {})} for n in ollama.models]})

    def do_POST(self):
        ollama = self.ollama
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        ollama.headers.append(self.headers)
        if self.path == "/api/pull":
            ollama.models.append(body["model"])
            steps = ({"status": "pulling", "total": 4e6, "completed": n * 2e6} for n in (1, 2))
            self.send(*steps, {"status": "success"})
        elif body["model"] not in ollama.models:
            self.send({"error": "model not found"}, status=404)
        elif self.path == "/api/show":
            shown = {"capabilities": ollama.capabilities, "model_info": {"a.context_length": 40960}}
            self.send(shown | ollama.facts.get(body["model"], {}))
        elif body.get("_debug_render_only"):
            ollama.renderings.append(body)
            self.render(body["messages"][-1]["content"], ollama.prompt_end)
        elif self.path == "/api/generate":
            ollama.chats.append(body)
            self.send({"response": ollama.replies.pop(0)}, {"response": "", "done": True})
        else:
            ollama.chats.append(body)
            self.chat(ollama.replies.pop(0) if ollama.replies else "")

    def render(self, last, end):
        if isinstance(end, str):
            self.send({"_debug_info": {"rendered_template": last + end}})
        else:  # It is the reply of a server that does not render.
            self.send(end, status=400 if "error" in end else 200)

    def chat(self, reply):
        if isinstance(reply, list):
            return self.send(*reply)
        if isinstance(reply, tuple):
            status, error, *wait = reply
            return self.send({"error": error}, status=status, retry_after=next(iter(wait), None))
        if reply is HANG:
            self.send({"message": {"role": "assistant", "content": "SELECT"}})
            self.ollama.chatting.set()
            with suppress(ConnectionResetError):
                self.rfile.read(1)  # until the client hangs up
            return self.ollama.hung_up.set()
        message = {"role": "assistant"} | ({"content": reply} if isinstance(reply, str) else reply)
        last = {"done": True, "done_reason": "stop", "prompt_eval_count": 900, "eval_count": 9}
        if reply == "":
            last["eval_count"] = 1  # Only the token that ends a reply was written.
        return self.send({"message": message}, {"message": {"role": "assistant"}, **last})
