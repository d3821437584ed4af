"""A model that says what a test tells it to."""

import asyncio
import json

from nl2sql.models.chat import Delta, ModelInfo, Reply, ToolCall
from nl2sql.models.provider import Models

HANG = object()  # a reply that starts and never ends


def call(name, /, **arguments):
    return Reply(tool_calls=(ToolCall(name=name, arguments=arguments),))


def summary(text):
    return json.dumps({"summary": text})


def review(problem=None):
    return json.dumps({"correct": problem is None, "problem": problem})


class ScriptedModel:
    """Each reply is text, a Reply, an exception to raise, or HANG. After the last it is mute."""

    def __init__(self, *replies, name="scripted", **abilities):
        facts = {"max_context": 8192, "native_tools": True, "structured_output": True} | abilities
        self.info = ModelInfo(name=name, provider="scripted", **facts)
        self.replies = list(replies)
        self.requests = []

    @property
    def models(self):
        return Models(self, self)

    async def chat(self, request, on_delta):
        self.requests.append(request)
        reply = self.replies.pop(0) if self.replies else ""
        if reply is HANG:
            on_delta(Delta("SELECT half_written"))
            await asyncio.Event().wait()
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, str):
            reply = Reply(text=reply, prompt_tokens=900, reply_tokens=len(reply.split()))
        on_delta(Delta(reply.text))
        await asyncio.sleep(0)
        return reply

    async def close(self):
        pass
