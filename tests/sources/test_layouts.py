"""Headers of several rows, and pages of several tables, as people lay them out."""

import pytest

from tests.sources.workbooks import as_csv, ods, xls, xlsx

_ = None
FIGURES = [["North", 3, 30, 4, 44], ["South", 5, 50, 6, 66], ["East", 7, 71, 8, 89]]
YEARS = ["Shop", "2025 Units", "2025 Revenue", "2024 Units", "2024 Revenue"]
HEADERS = {
    "label-above": ([["Shop", 2025, _, 2024], [_, "Units", "Revenue", "Units", "Revenue"]], YEARS),
    "label-below": ([[_, 2025, _, 2024], ["Shop", "Units", "Revenue", "Units", "Revenue"]], YEARS),
    "repeated": (
        [["Shop", 2025, 2025, 2024, 2024], ["Shop", "Units", "Revenue", "Units", "Revenue"]],
        YEARS,
    ),
    "at-the-right": ([[_, _, 2025, _, 2024], ["Shop", *["Units", "Revenue"] * 2]], YEARS),
    "under-a-title": (
        [["Sales by shop"], ["Shop", 2025, _, 2024], [_, "Units", "Revenue", "Units", "Revenue"]],
        YEARS,
    ),
    "years-below": (
        [["Shop", "Units", _, "Revenue"], [_, 2024, 2025, 2024, 2025]],
        ["Shop", "Units 2024", "Units 2025", "Revenue 2024", "Revenue 2025"],
    ),
    "distinct": (
        [[_, "Sales", _, "Costs"], ["Shop", "Units", "Revenue", "Rent", "Wages"]],
        ["Shop", "Sales Units", "Sales Revenue", "Costs Rent", "Costs Wages"],
    ),
    "one-group": (
        [["Shop", "Staff", "Sales", _, "Rent"], [_, _, "Units", "Revenue"]],
        ["Shop", "Staff", "Sales Units", "Sales Revenue", "Rent"],
    ),
    "wrapped": (
        [["Shop", "Units", "Net", "Staff", "Floor"], [_, "sold", "revenue", "count", "area"]],
        ["Shop", "Units sold", "Net revenue", "Staff count", "Floor area"],
    ),
    "three-rows": (
        [["Shop", "Plan", _, _, "Actual"], [_, 2025, _, 2024, 2024], [_, "Q1", "Q2", "Q1", "Q1"]],
        ["Shop", "Plan 2025 Q1", "Plan 2025 Q2", "Plan 2024 Q1", "Actual 2024 Q1"],
    ),
    "three-rows-label-below": (
        [[_, "Sales"], [_, 2025, _, 2024], ["Shop", "Units", "Revenue", "Units", "Revenue"]],
        ["Shop", *(f"Sales {name}" for name in YEARS[1:])],
    ),
}
PLAIN = ["Shop", "Units", "Revenue", "Rent", "Wages"]
HEADERS |= {
    "title": ([["Sales"], PLAIN], PLAIN),
    "centred-title": ([[_, _, "Sales"], PLAIN], PLAIN),
    "title-and-date": ([["Sales", _, _, "January 2026"], PLAIN], PLAIN),
    "details": ([["Account", "demo"], PLAIN], PLAIN),
    "units": ([PLAIN, [_, "pcs", "EUR", "EUR", "EUR"]], PLAIN),
}


@pytest.mark.parametrize("save", [xlsx, as_csv])
@pytest.mark.parametrize(("header", "names"), HEADERS.values(), ids=HEADERS)
def test_the_rows_of_a_header_are_joined_and_titles_are_not(opened, save, header, names):
    found = opened(save({"S": [*header, *FIGURES]}))
    assert (found.names, found.rows) == (names, FIGURES)


def test_a_merged_label_reaches_as_far_as_it_is_merged(opened):
    def merge(book):
        for cells in ("B1:F1", "B2:B3", "C2:D2"):
            book["S"].merge_cells(cells)

    header = [[_, "Report"], [_, "Shop", "Sales"], [_, _, "Units", "Revenue", "Rent", "Wages"]]
    found = opened(xlsx({"S": header + [[_, *row] for row in FIGURES]}, merge))
    assert found.names == ["Shop", "Sales Units", "Sales Revenue", "Rent", "Wages"]


def test_a_header_of_two_rows_over_text(opened):
    rows = [
        ["Name", "Address"],
        [_, "Street", "City"],
        ["Ann", "Quay", "Oslo"],
        ["Bo", "Elm", "Lund"],
    ]
    assert opened(xlsx({"S": rows})).names == ["Name", "Address Street", "Address City"]


@pytest.mark.parametrize(
    "first", [["Ann", "absent", "sick"], [_, "x", "x"], ["Ann", 2010, 2011], [_, "n/a", "n/a"]]
)
def test_an_odd_first_row_is_still_data(opened, first):
    found = opened(
        xlsx({"S": [["who", "a", "b"], first, ["Bo", 1, 2], ["Cy", 3, 5], ["Di", 9, 1]]})
    )
    assert (found.names, len(found.rows)) == (["who", "a", "b"], 4)


def test_a_named_header_line_is_taken_alone(opened):
    path = xlsx({"S": [*HEADERS["label-below"][0], *FIGURES]})
    assert opened(path, header_row=2).names == ["Shop", "Units", "Revenue", "Units_2", "Revenue_2"]


SOLD = [["Item", "Sold"], ["Pen", 3], ["Ink", 4], ["Pad", 9]]
STAFF = [["Shop", "Staff"], ["Aby", 7], ["Bro", 8]]
WIDE = [["Town", "Land", "Rent", "Area"], ["Oslo", "NO", 5, 6], ["Lund", "SE", 7, 1]]
WORDS = [["Code", "Meaning"], ["p", "provisional"], ["e", "estimated"]]
TEAMS = [["Team", "Lead"], ["Red", "Cy"], ["Blue", "Di"]]
BY_YEAR = [["Region", 2024, 2025], ["North", 3, 4], ["South", 5, 7]]
LONG = [["Item", "Sold"], *([f"Item {n}", n] for n in range(300))]


def beside(*tables):
    widths = [max(map(len, table)) for table in tables]
    return [
        [
            cell
            for table, width in zip(tables, widths, strict=True)
            for cell in [*(table[line] if line < len(table) else []), *[_] * 9][: width + 1]
        ]
        for line in range(max(map(len, tables)))
    ]


PAGES = {
    "stacked": ([*SOLD, [], *STAFF], [SOLD, STAFF]),
    "three": ([*SOLD, [], [], *STAFF, [], *BY_YEAR], [SOLD, STAFF, BY_YEAR]),
    "titled": ([["Sales"], *SOLD, [], ["People"], [], *STAFF], [SOLD, STAFF]),
    "title-and-no-gap": ([*SOLD, ["People"], *STAFF], [SOLD, STAFF]),
    "wider-below": ([*SOLD, [], *WIDE], [SOLD, WIDE]),
    "narrower-below": ([*WIDE, [], *SOLD], [WIDE, SOLD]),
    "same-header": ([["North"], *SOLD, [], ["South"], *SOLD[:3]], [SOLD, SOLD[:3]]),
    "a-key-below": ([*SOLD, [], *WORDS], [SOLD, WORDS]),
    "words-above": ([*WORDS, [], *SOLD], [WORDS, SOLD]),
    "only-words": ([*WORDS, [], *TEAMS], [WORDS, TEAMS]),
    "far-below": ([*LONG, [], *STAFF], [LONG, STAFF]),
    "beside": (beside(SOLD, STAFF), [SOLD, STAFF]),
    "longer-beside": (beside(STAFF, LONG), [STAFF, LONG]),
    "three-beside": (beside(SOLD, STAFF, LONG[:6]), [SOLD, STAFF, LONG[:6]]),
    "titled-beside": (beside([["Rent"], *WIDE], [["People"], *STAFF]), [WIDE, STAFF]),
    "alike-beside": (beside(SOLD, SOLD), [SOLD, SOLD]),
    "four": (beside([*SOLD, [], *WIDE], [*STAFF, [], [], *BY_YEAR]), [SOLD, WIDE, STAFF, BY_YEAR]),
    "page-break": ([*SOLD, [], *SOLD], [SOLD + SOLD[1:]]),
    "empty-rows": (
        [*SOLD[:2], [], ["Nib", 2010], [], *SOLD[2:]],
        [[*SOLD[:2], ["Nib", 2010], *SOLD[2:]]],
    ),
    "spacer": (
        beside(SOLD, [["Rent", "Area"], [1, 2], [3, 4], [7, 9]]),
        [[["Item", "Sold", "Rent", "Area"], ["Pen", 3, 1, 2], ["Ink", 4, 3, 4], ["Pad", 9, 7, 9]]],
    ),
}
FLIPPED = [[row[::-1] for row in table] for table in (STAFF, SOLD)]
SHEETS = {
    "lower-beside": (beside(SOLD, [[], *STAFF]), [SOLD, STAFF]),
    "empty-row-through-both": (
        [*beside(SOLD, STAFF)[:2], [], *beside(SOLD, STAFF)[2:]],
        [SOLD, STAFF],
    ),
    "figures-first": (beside(*FLIPPED), FLIPPED),
    "wide-below": ([*beside(SOLD, STAFF), [], *WIDE], [SOLD, STAFF, WIDE]),
}


def tables_of(found):
    return sorted(
        repr([[column.name for column in table.columns], *found.run(f"FROM {table.sql_name}")])
        for table in found.tables.values()
    )


def written(tables):
    return sorted(repr([list(map(str, table[0])), *table[1:]]) for table in tables)


@pytest.mark.parametrize(
    ("save", "name"),
    [(save, name) for save in (xlsx, as_csv) for name in PAGES]
    + [(xlsx, name) for name in SHEETS]
    + [(save, "four") for save in (xls, ods)],
)
def test_each_table_of_a_page_is_read_apart(opened, save, name):
    page, tables = (PAGES | SHEETS)[name]
    found = opened(save({"S": page}))
    assert tables_of(found) == written(tables)
    assert (f"read as {len(tables)} tables" in found.told) == (len(tables) > 1)


def test_further_tables_are_named_by_their_sheet_and_title(opened):
    page = [["Sales"], *SOLD, [], ["Our people"], *STAFF, [], *WORDS]
    assert list(opened(xlsx({"S": page})).tables) == ["book", "book_3", "book_Our_people"]
    found = opened(xlsx({"Q1": page, "Q1_3": SOLD}))
    assert list(found.tables) == ["more_Q1_3", "Q1", "Q1_3", "Q1_Our_people"]
    assert found.tables["Q1"].comment == "Sales"


def test_the_table_under_a_summary_keeps_the_files_name(opened):
    assert opened(as_csv({"S": [*SOLD, [], *WIDE]})).run("FROM book") == WIDE[1:]


def test_two_sides_of_one_height_are_read_whole_and_apart(opened):
    found = opened(xlsx({"S": beside(SOLD[:3], STAFF)}))
    assert found.run("FROM book")[0] == ["Pen", 3, "Aby", 7]
    assert found.run("FROM book_2") == STAFF[1:]
    assert "may pair two unrelated ones" in found.told


def test_a_word_in_place_of_a_figure_starts_no_table(opened):
    found = opened(xlsx({"S": [*SOLD, [], ["Nib", "pending"], ["Cap", 2]]}))
    assert len(found.rows) == 5
    assert "kept as text, since 'pending'" in found.told


def test_a_question_about_one_table_leaves_the_other_open(opened):
    found = opened(xlsx({"S": [*SOLD, ["Total", 16], [], *STAFF]}))
    assert found.run("FROM book_2") == STAFF[1:]
    assert "line 5 ('Total, 16') looks like a total" in found.told


def test_a_named_header_line_keeps_a_page_whole(opened):
    assert len(opened(xlsx({"S": [*SOLD, [], *STAFF]}), header_row=1).rows) == 6


def test_a_header_is_joined_across_an_empty_column_and_above_another_table(opened):
    header = [[_, "Men", _, _, "Women"], ["Age", "Count", "Share", _, "Count", "Share"]]
    rows = [["young", 1, 0.5, _, 3, 0.5], ["old", 5, 0.2, _, 9, 0.7]]
    found = opened(xlsx({"S": [*header, *rows, [], ["Later"], *header, *rows]}))
    names = ["Age", "Men Count", "Men Share", "Women Count", "Women Share"]
    assert [table.names[1:] for table in found.tables.values()] == [names, names]


def test_a_total_ends_a_table_though_the_next_has_its_header(opened):
    found = opened(xlsx({"S": [*SOLD, ["Total", 16], [], *SOLD[:3]]}), total_row="drop")
    assert tables_of(found) == written([SOLD, SOLD[:3]])


def test_text_that_stands_apart_and_may_be_a_header_is_pointed_out(opened):
    found = opened(xlsx({"S": [*WORDS, [], [], ["Fruit", "Colour"], ["Fig", "blue"]]}))
    assert len(found.rows) == 4
    assert "line 6 ('Fruit, Colour') stands apart" in found.told


def test_a_cell_of_several_lines_is_no_gap(read):
    assert len(read('note,n\nx,1\n"y\n\nz",2\nw,many\nv,3\n').rows) == 4
