from datetime import date

import pytest

from nl2sql.agent.conversation import Previous, Request
from nl2sql.agent.workspace import Session
from nl2sql.settings import Effort, load_settings
from tests.support.scripted import ScriptedModel


class Talk:
    """A conversation, with the model's replies given turn by turn."""

    def __init__(self, session):
        self.session, self.previous = session, None

    async def say(self, typed, *replies, effort="fast"):
        request = self.previous.then(typed) if self.previous else Request(typed)
        return await self.put(request, *replies, effort=effort)

    async def put(self, request, *replies, effort="fast"):
        self.model = ScriptedModel(*replies)
        saved = await self.session.without_model(request)
        today = date(2026, 3, 15)
        self.run = saved or self.session.ask(request, self.model.models, Effort(effort), today)
        answer = await self.run.execute()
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
        settings = load_settings(**{"summary": False, **flags})
        session = await Session.open([str(name) for name in names], settings, notes)
        await session.indexed()
        return Talk(session)

    return start
