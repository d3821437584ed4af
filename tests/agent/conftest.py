from datetime import date

import pytest

from nl2sql.agent.assistant import Assistant
from nl2sql.agent.conversation import Previous, Request
from nl2sql.agent.front_end import FrontEnd
from nl2sql.agent.model_keeper import ModelKeeper
from nl2sql.settings import Effort, load_settings
from tests.support.scripted import ScriptedModel


class Talk(FrontEnd):
    """A conversation, with the model's replies given turn by turn."""

    def __init__(self, settings):
        self.assistant, self.previous = Assistant(settings, self), None

    @property
    def workspace(self):
        return self.assistant.sources.workspace

    def run_starting(self, run):
        self.run = run

    async def say(self, typed, *replies, effort="fast"):
        request = self.previous.then(typed) if self.previous else Request(typed)
        return await self.put(request, *replies, effort=effort)

    async def put(self, request, *replies, effort="fast"):
        self.model = ScriptedModel(*replies)
        self.assistant.models = ModelKeeper(self.assistant.settings, self, self.model.models)
        answer = await self.assistant.ask(request, Effort(effort), today=date(2026, 3, 15))
        self.previous = Previous.of(self.run.events)
        return answer

    @property
    def prompt(self):
        return "\n".join(message.content for message in self.model.requests[0].messages)

    @property
    def last_turn(self):
        return self.model.requests[0].messages[-1].content


@pytest.fixture
def talking():
    async def start(*names, notes="", **flags):
        talk = Talk(load_settings(**{"summary": False, **flags}))
        workspace = await talk.assistant.sources.open([str(name) for name in names], notes)
        await workspace.indexed()
        return talk

    return start
