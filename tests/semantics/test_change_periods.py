from datetime import date

import pytest

from nl2sql.semantics.change.periods import Span, likely_pairs, pair_of, periods_said
from nl2sql.semantics.change.wording import Coverage

TODAY = date(2026, 3, 15)


def read(text):
    return pair_of(periods_said(text, TODAY), text)


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        ("from Q2 to Q3 2017", "Q2 2017", "Q3 2017"),
        ("from Q4 to Q1 2018", "Q4 2017", "Q1 2018"),
        ("from December 2017 to January", "December 2017", "January 2018"),
        ("in January 2018 than in December", "December 2017", "January 2018"),
        ("in March than in February 2018", "February 2018", "March 2018"),
        ("in 2017 compared with 2016", "2016", "2017"),
        ("in 2017, q3 vs q2", "Q2 2017", "Q3 2017"),
        ("2017-Q3 vs 2016 Q3", "Q3 2016", "Q3 2017"),
        ("in Q3 from 2016 to 2017", "Q3 2016", "Q3 2017"),
        ("Q3 '17 against 2016", "Q3 2016", "Q3 2017"),
        ("between the second and third quarters of 2017", "Q2 2017", "Q3 2017"),
        ("in the first half of 2018", "H2 2017", "H1 2018"),
        ("in the last quarter of 2017", "Q3 2017", "Q4 2017"),
        ("in Jan 2018", "December 2017", "January 2018"),
        ("it may have been in may 2018", "April 2018", "May 2018"),
        ("in 2018-03", "February 2018", "March 2018"),
        ("on March 1, 2018", "2018-02-28", "2018-03-01"),
        ("last month", "January 2026", "February 2026"),
        ("last month against the month before", "January 2026", "February 2026"),
        ("last month vs this month", "February 2026", "March 2026"),
        ("this year vs last year", "2025", "2026"),
        ("in March last year", "February 2025", "March 2025"),
        ("in Q3 2017 vs the same quarter last year", "Q3 2016", "Q3 2017"),
        ("in February 2024, year over year", "February 2023", "February 2024"),
        ("Jan-Mar 2018 vs Jan-Mar 2017", "Q1 2017", "Q1 2018"),
        ("year to date", "2025-01-01 through 2025-03-15", "2026-01-01 through 2026-03-15"),
        ("in the last 7 days", "2026-03-02 through 2026-03-08", "2026-03-09 through 2026-03-15"),
        ("Q3 vs Q2? (2016)", "Q2 2016", "Q3 2016"),
        ("since 2015? (from 2015 to 2017)", "2015", "2017"),
    ],
)
def test_two_periods_are_read(text, before, after):
    pair = read(text)
    assert (str(pair.before), str(pair.after)) == (before, after)
    answered = read(f"lately? ({pair})")
    assert (answered.before, answered.after) == (pair.before, pair.after)


@pytest.mark.parametrize(
    "text",
    [
        "lately",
        "Q3 vs Q2",
        "since March 2018",
        "in 2015, 2016 and 2017",
        "on February 30, 2018",
        "March 2017 vs Q1 2017",
        "above 2000",
    ],
)
def test_periods_that_are_left_open_make_no_pair(text):
    assert read(text) is None


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ("Q3 vs Q2", ["from Q2 2017 to Q3 2017", "from Q2 2016 to Q3 2016"]),
        ("since 2016", ["from 2016 to 2017"]),
        ("", ["from March 2018 to April 2018", "from Q4 2017 to Q1 2018", "from 2016 to 2017"]),
    ],
)
def test_the_choices_lie_within_the_data(text, choices):
    data = Span(date(2016, 1, 1), date(2018, 5, 10))
    assert list(map(str, likely_pairs(periods_said(text, TODAY), text, data))) == choices


@pytest.mark.parametrize(
    ("first", "last", "days", "year", "gap"),
    [
        ("2024-01-01", "2025-12-31", 731, 2025, None),
        ("2024-01-01", "2025-12-01", 24, 2025, None),  # one row a month
        ("2024-01-01", "2025-12-01", 701, 2025, "the data ends on 2025-12-01"),
        ("2024-02-10", "2025-12-31", 600, 2024, "the data starts on 2024-02-10"),
        ("2024-01-01", "2026-03-15", 800, 2026, "it is not over yet"),
    ],
)
def test_a_period_is_incomplete_where_the_data_stops_inside_it(first, last, days, year, gap):
    coverage = Coverage(Span(date.fromisoformat(first), date.fromisoformat(last)), days, TODAY)
    assert coverage.gap_in(Span.of_months(year, 1, 12)) == gap
