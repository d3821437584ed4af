"""The real all-MiniLM-L6-v2, which the first of these downloads if it must."""

from nl2sql.catalog.examples.bank import nearest_examples
from nl2sql.models.embedding import Embedder
from nl2sql.settings import Settings


async def test_examples_are_matched_by_meaning_once_the_model_is_loaded(lacking, may_download):
    embedder, told = Embedder(Settings.model_fields["embedding_model"].default), []

    async def nearest():
        question = "Show the cumulative sum of voyages over time"
        return await nearest_examples(question, ["voyages"], [], embedder, 5)

    try:
        loading = embedder.start(told.append, download=True)
        assert not (await nearest()).by_meaning
        await loading
        if not embedder.is_ready:
            lacking(told[-1])
        found = await nearest()
        assert (found.examples[0].name, found.by_meaning) == ("running total", True)
    finally:
        await embedder.aclose()


async def test_a_model_that_cannot_be_had_is_told_once(monkeypatch, tmp_path, dead_host):
    monkeypatch.setenv("HF_ENDPOINT", dead_host)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    embedder, told = Embedder("some/model"), []
    await embedder.start(told.append, download=False)
    assert told == []
    for _ in range(2):
        await embedder.start(told.append, download=True)
    announced, failed = told
    assert "Downloading some/model" in announced and "by words" in failed
    assert await embedder.similarities("a", ["b"]) is None
