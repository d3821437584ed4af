from contextlib import suppress
from datetime import date
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql.catalog.catalog import Catalog
from nl2sql.presentation.charts import Chart, likeliest_chart, next_chart, suggested_chart
from nl2sql.presentation.columns import styled
from nl2sql.presentation.plots import CannotPlot, plot_of
from nl2sql.presentation.ticks import round_ticks
from nl2sql.reports.svg_chart import as_svg
from nl2sql.sources.rows.result import QueryResult
from nl2sql.ui.panes.chart_drawing import drawn


def shown(columns, rows, order=""):
    sql = f"SELECT {columns} FROM t {order}"
    return styled(QueryResult.of(columns.split(", "), rows), sql, Catalog("duckdb", [], {}))


def plotted(*arguments):
    made = shown(*arguments)
    return plot_of(made, suggested_chart(made))


MONTHS = [("2017-03", 3), ("2017-01", 1), ("2017-02", 2)]
BY_STORE = [(month, store, n) for month, n in MONTHS for store in "AB"]


@pytest.mark.parametrize(
    ("made", "chart"),
    [
        (shown("month, sales", MONTHS), "line of sales by month"),
        (shown("month, sales", MONTHS, "ORDER BY sales DESC"), "bar of sales by month"),
        (shown("month, store, sales", BY_STORE), "line of sales by month, for each store"),
        (shown("store_id, store, sales", [(1, "A", 5), (2, "B", 6)]), "bar of sales by store"),
        (shown("a, b, n", [(a, b, 1) for a in "xy" for b in "uv"]), "bar of n by a, for each b"),
        (shown("a, n_2016, n_2017", [("x", 1, 2), ("y", 3, 4)]), "bar of n_2016, n_2017 by a"),
        (shown("price, sold", [(n, n * n) for n in range(9)]), "scatter of sold by price"),
        (shown("price", [(n,) for n in range(20)]), "histogram of price"),
        (shown("store, sales", [("A", 5)]), "None"),
        (shown("store", [("A",), ("B",)]), "None"),
        (shown("name, sales", [(f"n{n}", n) for n in range(100)]), "None"),
    ],
)
def test_the_chart_suits_the_rows(made, chart):
    assert str(suggested_chart(made)) == chart


def test_a_second_dimension_becomes_series_and_no_label_repeats():
    plot = plotted("month, store, sales", BY_STORE[:-1])
    assert plot.labels == ["2017-01", "2017-02", "2017-03"]
    assert {s.name: s.values for s in plot.series} == {"A": [1, 2, 3], "B": [1, None, 3]}


def test_a_year_and_a_month_are_one_axis_on_which_null_and_a_missing_month_are_gaps():
    plot = plotted("year, month, sales", [(2016, 11, 5), (2016, 12, None), (2017, 2, -7)])
    assert plot.labels == ["2016-11", "2016-12", "2017-01", "2017-02"]
    assert plot.series[0].values == [5, None, None, -7]
    assert as_svg(plot).count("<circle") == drawn(plot, 60, 12).plain.count("●") == 2
    assert not any("⠁" <= sign <= "⣿" for sign in drawn(plot, 60, 12).plain)


def test_bars_go_both_ways_from_zero_and_say_what_they_leave_out():
    plot = plotted("name, profit", [("a", 10), ("b", -5), ("c", None), ("d", 0)])
    _, a, b, c, _ = drawn(plot, 40, 9).plain.splitlines()
    assert a.index("│") == b.index("│") and "│██" in a and "██│" in b and "∅" in c
    assert "first 2 of 4" in drawn(plot, 40, 4).plain


@pytest.mark.parametrize("height", range(7, 30))
def test_ticks_are_evenly_spaced_and_the_chart_fits(height):
    rows = drawn(plotted("month, n", [(1, 41), (2, 21), (3, 52)]), 60, height).plain.splitlines()
    ticks = [number for number, row in enumerate(rows) if "┤" in row]
    assert len({b - a for a, b in pairwise(ticks)}) == 1 and len(rows) <= height


def test_a_histogram_counts_every_number_once():
    plot = plotted("age", [(n,) for n in [*range(10, 31), None]])
    assert dict(zip(plot.labels, plot.series[0].values, strict=True)) == {
        "10 to <15": 5,
        "15 to <20": 5,
        "20 to <25": 5,
        "25 to <30": 5,
        "30 to <35": 1,
    }
    assert "1 of the rows" in plot.left_out


def test_a_chart_of_a_column_that_is_gone_says_so():
    with pytest.raises(CannotPlot, match="gone is none of month, sales"):
        plot_of(shown("month, sales", MONTHS), Chart(kind="bar", x="month", y="gone"))


@given(st.floats(-1e99, 1e99), st.floats(-1e99, 1e99), st.integers(0, 12))
def test_ticks_reach_past_both_ends(one, other, most):
    low, high = sorted([one, other])
    ticks, slack = round_ticks(low, high, most), max(abs(low), abs(high)) * 1e-8 + 1e-199
    assert ticks == sorted(set(ticks)) and 2 <= len(ticks) <= max(most, 3)
    assert ticks[0] <= low + slack and ticks[-1] >= high - slack


CELLS = [
    st.floats(),
    st.integers(),
    st.decimals(places=2, min_value=-99, max_value=99),
    st.sampled_from(["", "宽", "</svg>", "\x1b[31m", "2017-01", "2017-13-01"]),
    st.dates(date(2016, 1, 1), date(2018, 1, 1)),
    st.booleans(),
]


@given(st.data())
def test_any_result_is_drawn_in_its_room_under_any_keys(data):
    kinds = data.draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3))
    row = st.tuples(st.floats(), *(st.none() | kind for kind in kinds))
    made = shown(", ".join("aabc"[: len(kinds) + 1]), data.draw(st.lists(row, min_size=1)))
    chart, width = likeliest_chart(made), data.draw(st.integers(24, 90))
    for part in data.draw(st.lists(st.sampled_from(["kind", "x", "y", "series"]), min_size=2)):
        chart = chart and next_chart(chart, made, part)
        with suppress(CannotPlot):
            if plot := chart and plot_of(made, chart):
                assert max(line.cell_length for line in drawn(plot, width, 12).split()) <= width
                assert ElementTree.fromstring(as_svg(plot)).tag == "svg"
