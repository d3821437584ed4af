import pytest
import sqlglot
from hypothesis import given
from hypothesis import strategies as st

from nl2sql.presentation.sql_layout import laid_out

WORDS = "SELECT FROM WHERE a b.c , ( ) ( ) AND OR BETWEEN CASE END LEFT JOIN ON WITH UNION * - 1 ::"
PIECES = [*WORDS.split(), "'a\n FROM  b'", '"x y"', "GROUP BY", "-- why\n", "/* x */", "\n"]


def test_each_clause_gets_a_line_and_a_long_subquery_its_own():
    sql = (
        "with t as (select a, sum(b) over (order by a) as n from x where a between 1 and 2 "
        "and b>0) select extract(year from d), count(*) from t "
        "left outer join u on t.a = u.a group by 1"
    )
    assert laid_out(sql, "duckdb", 40).splitlines() == [
        "with t as (",
        "  select a,",
        "    sum(b) over (order by a) as n",
        "  from x",
        "  where a between 1 and 2 and b>0",
        ")",
        "select extract(year from d), count(*)",
        "from t",
        "left outer join u on t.a = u.a",
        "group by 1",
    ]


@pytest.mark.parametrize(
    "sql", ["SELECT 1 -- one\nFROM t", "SELECT 'open", "SELECT 'a'\n'b' FROM t"]
)
def test_what_a_new_layout_could_change_is_left_as_it_is(sql):
    assert laid_out(sql, "postgres") == sql


@given(st.lists(st.sampled_from(PIECES), max_size=40), st.integers(0, 60))
def test_only_spaces_change(pieces, width):
    def tokens(sql):
        return [(t.token_type, t.text, t.comments) for t in sqlglot.tokenize(sql, "duckdb")]

    sql = " ".join(pieces)
    assert tokens(laid_out(sql, "duckdb", width)) == tokens(sql)
