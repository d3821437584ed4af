"""One key keeps a proposed term, and one accepts or declines those of an earlier source."""

import pytest

from nl2sql.catalog.knowledge.entries import Term
from nl2sql.catalog.knowledge.store import KnowledgeFile
from nl2sql.settings import load_settings

REVENUE = "sum(lines.quantity * lines.price)"
MARKED_UP = Term(term="[b]takings", meaning=REVENUE)


@pytest.fixture
def export(tmp_path):
    (tmp_path / "lines.csv").write_text("item,quantity,price\npan,2,10\n")
    return tmp_path


def file_of(source):
    return KnowledgeFile(load_settings(), [str(source)])


async def test_the_empty_screen_names_the_key_that_teaches_terms(using):
    async with using(keys={"knowledge": "ctrl+g"}) as user:
        await user.sees('^g to teach it your terms, such as "revenue"', "conversation")


async def test_one_key_keeps_a_proposal(using, fake_ollama, export):
    fake_ollama(f"SELECT {REVENUE} FROM lines")
    async with using(export, effort="fast", summary=False) as user:
        await user.enter("What is our revenue?")
        await user.sees('K keeps this meaning of "revenue"', "conversation")
        assert not file_of(export).path.exists()
        await user.press("escape", "K")
    assert file_of(export).read().terms == [Term(term="revenue", meaning=REVENUE)]


@pytest.mark.parametrize(("key", "terms"), [("A", [MARKED_UP]), ("D", [])])
async def test_one_key_answers_the_offer_for_good(using, export, key, terms):
    file_of("/gone/january").put(MARKED_UP)
    async with using(export) as user:
        await user.sees('"[b]takings". Esc, then A accepts', "conversation")
        await user.press("escape", key)
    assert file_of(export).read().terms == terms
    async with using(export) as user:
        await user.press("escape", "A")
        await user.sees("No terms of another source are on offer.")
        assert "takings" not in user.pane("conversation")


async def test_a_source_that_is_opened_later_gets_the_offer_too(using, export):
    file_of("/gone/january").put(MARKED_UP)
    async with using() as user:
        await user.press("ctrl+o")
        await user.enter(str(export))
        await user.sees("A accepts the same", "conversation")
