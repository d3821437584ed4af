from itertools import count, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql.models.chat import Sampling
from nl2sql.models.streaming import ReplyStream, is_looping

JOIN = "LEFT JOIN stores ON stores.store_id = orders.store_id AND stores.city = 'Lyon'\n"
DRAFT, BLOCK = "```sql\nSELECT 1\n```", "```sql\nSELECT 2\n```"
KEPT = [
    BLOCK,
    f"Here is the query:\n\n{BLOCK}",
    "```\n-- Each store\nWITH s AS (SELECT 2) FROM s```",
    "```sql\r\nSELECT 2\r\n```",
    f"```text\nstores\n```\nFrom that table:\n{BLOCK}",
    f"<think>A try:\n{DRAFT}\nNo.</think>\n{BLOCK}",
    f"Okay, a try:\n{DRAFT}\nNo.\n</think>\n\nOkay:\n{BLOCK}",
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"SELECT * FROM orders {JOIN * 3}LEFT JO", True),
        ("SELECT " + "a, " * 80, True),
        (f"SELECT * FROM orders {JOIN * 2}", False),
        (" UNION ALL ".join(f"SELECT {n} FROM orders {JOIN}" for n in range(9)), False),
        ("-" * 100, False),
        ("", False),
    ],
)
def test_only_an_exact_repetition_is_a_loop(text, expected):
    assert is_looping(text) == expected


def test_a_reply_is_dropped_at_its_loop_and_asked_for_again(cli, fake_ollama):
    server = fake_ollama(f"SELECT * FROM orders {JOIN * 4}", "SELECT count(*) FROM stores")
    ran = cli("ask", "How many stores?", "--effort", "fast", "--format", "sql")
    assert ran.out == "SELECT count(*) FROM stores\n"
    assert "held no SQL" in server.chats[1]["messages"][-1]["content"]


def streamed(pieces, one_block=True, **options):
    """Feed a stream as a provider does. Return its reply, what it showed, and the text it took."""
    shown = []
    sampling = Sampling(temperature=0, max_tokens=99, one_block=one_block)
    written = ReplyStream(sampling, shown.append, **options)
    for piece in pieces:
        written.add(piece)
        if written.is_finished:
            break
    reply = written.reply(cut_short=written.is_finished)
    return reply, "".join(delta.text for delta in shown), written.text


def split(text, cuts):
    edges = [0, *sorted({cut % len(text) for cut in cuts}), len(text)]
    return [text[start:end] for start, end in pairwise(edges)]


@given(kept=st.sampled_from(KEPT), cuts=st.lists(st.integers(0, 9999), max_size=80))
def test_however_a_reply_is_split_it_ends_with_its_first_query(kept, cuts):
    whole = kept + "\n\nThis counts them. And the stores?\n```sql\nSELECT 3\n```\nDone."
    reply, shown, taken = streamed(split(whole, cuts))
    assert (reply.text, reply.cut_short) == (kept, False)
    assert shown == taken and whole.startswith(taken)


@pytest.mark.parametrize("kept", KEPT)
def test_the_model_is_stopped_at_the_first_letter_past_its_query(kept):
    assert streamed(kept + "\n\nThis counts them.")[2] == kept + "\n\nT"


@pytest.mark.parametrize(
    "text",
    [
        f"{BLOCK}\n",
        f"<think>A try:\n{DRAFT}\nNo, wait",
        f"Okay, a try:\n{DRAFT}\nNo, wait",
        f"We are given a table.\n{DRAFT}\nNo, wait",
        " ".join(f"Table {n} is of no use." for n in range(20)) + f"\n{DRAFT}\nNo, wait",
        '```json\n{"name": "get_columns"}\n```\nFrom that I will know:\n```sql\nSELECT',
    ],
)
def test_a_model_is_not_stopped_at_its_end_or_at_what_may_be_a_draft(text):
    reply, _, taken = streamed(text)
    assert (reply.text, taken, reply.cut_short) == (text, text, False)


def test_any_prose_may_be_reasoning_from_a_model_that_is_known_to_reason():
    kept = f"Stores, then.\n{DRAFT}\nNo.</think>\n{BLOCK}"
    assert streamed(f"{kept}\nDone.", reasons_first=True)[0].text == kept
    assert streamed(f"{BLOCK}\nDone.", reasons_first=True)[0].text == BLOCK


def test_without_one_block_the_whole_reply_is_kept():
    assert streamed(f"{BLOCK}\nDone.", one_block=False)[0].text == f"{BLOCK}\nDone."


@pytest.mark.parametrize(
    "pieces",
    [
        ["SELECT", " 2"],
        ["SELECT 2\n"],
        ["```sql\nSELECT", " 2"],
        ["SELECT 2", "\n```", "\nDone."],
    ],
)
def test_a_started_block_comes_back_whole(pieces):
    reply, shown, _ = streamed(pieces, is_started=True)
    assert reply.text == BLOCK and shown.startswith("```sql\nSELECT 2")


def test_a_started_block_is_left_open_if_it_was_cut_and_left_out_if_it_is_empty():
    written = ReplyStream(Sampling(temperature=0, max_tokens=2), print, is_started=True)
    assert written.reply(cut_short=False).text == ""
    written.add("SELECT")
    assert written.reply(cut_short=True).text == "```sql\nSELECT"


def test_a_loop_is_cut_short():
    reply, _, taken = streamed(["SELECT * FROM orders ", *[JOIN] * 9])
    assert reply.cut_short and taken.count(JOIN) == 3


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<think>Hm", True),
        ("Hm.</think>Yes.", True),
        ("<think>\n\n</think>\nYes.", False),
        ("```sql\nSELECT '</think>'", False),
        ("Okay, here it is.", False),
    ],
)
def test_only_reasoning_that_is_marked_counts_as_seen(text, expected):
    written = ReplyStream(Sampling(temperature=0, max_tokens=9), print)
    written.add(text)
    assert written.has_reasoned == expected


@pytest.mark.parametrize(("pieces", "rate"), [(4, 0), (9, 4)])
def test_the_rate_is_timed_from_the_first_piece(monkeypatch, pieces, rate):
    monkeypatch.setattr("nl2sql.models.streaming.perf_counter", count(60, 0.25).__next__)
    reply = streamed("abcdefghi"[:pieces])[0]
    assert (reply.tokens_per_second, reply.reply_tokens) == (rate, pieces)
