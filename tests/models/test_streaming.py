import pytest

from nl2sql.models.streaming import is_looping

JOIN = "LEFT JOIN stores ON stores.store_id = orders.store_id AND stores.city = 'Lyon'\n"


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
