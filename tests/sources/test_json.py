import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nl2sql.errors import SourceError
from nl2sql.sources.files import json_records

RECORDS = [{"name": "Ann", "age": 31}, {"name": "Bo", "age": None}]
SHAPES = {
    "list": json.dumps(RECORDS, indent=1),
    "lines": "\n\n".join(map(json.dumps, RECORDS)),
    "keyed": '{"Ann": {"age": 31}, "Bo": {}}',
    "wrapped": json.dumps({"page": 1, "items": RECORDS}),
    "wrapped-twice": json.dumps({"ok": True, "result": {"items": RECORDS}}),
    "keyed-and-wrapped": '{"people": {"Ann": {"age": 31}, "Bo": {}}}',
    "split": '{"columns": ["name", "age"], "index": [0, 1], "data": [["Ann", 31], ["Bo", null]]}',
    "columns": '{"name": ["Ann", "Bo"], "age": [31, null]}',
    "indexed-columns": '{"name": {"0": "Ann", "1": "Bo"}, "age": {"0": 31, "1": null}}',
    "rows": '[["name", "age"], ["Ann", 31], ["Bo", null]]',
    "paged": json.dumps([{"page": 1, "of": 1}, RECORDS]),
    "paged-last": json.dumps([RECORDS, {"next": None}]),
    "pages": json.dumps([RECORDS[:1], [], RECORDS[1:]]),
    "features": json.dumps(
        {"type": "FeatureCollection", "features": [{"properties": each} for each in RECORDS]}
    ),
    "utf-16": json.dumps(RECORDS).encode("utf-16"),
}


@pytest.mark.parametrize("content", SHAPES.values(), ids=SHAPES)
def test_shapes(read, content):
    assert read(content, "people.json").run("SELECT name, age FROM people") == [
        ["Ann", 31],
        ["Bo", None],
    ]


def test_values_keep_their_meaning(read):
    first = {"id": 2**70, "zip": "01234", "kilos": 1.234, "price": "19.99", "note": ""}
    found = read(json.dumps([first, {"note": " NULL", "late": True}]), "a.json")
    assert found.rows == [
        [2**70, "01234", 1.234, 19.99, "", None],
        [None, None, None, None, " NULL", True],
    ]


def test_nested_values_can_be_queried(read):
    orders = [{"to": {"city": "Oslo"}, "lines": [{"n": 1}, {"n": 2}]}, {"lines": [{"n": -4}]}]
    found = read(json.dumps(orders), "orders.json")
    assert found.run('SELECT "to".city, list_sum([l.n FOR l IN lines]) FROM orders') == [
        ["Oslo", 3],
        [None, -4],
    ]


def test_nested_integers_are_bigint_where_they_fit(read):
    records = [
        {"a": {"ns": 2**63 - 1, "id": 2**63, "n": [1]}},
        {"a": {"ns": 1, "id": 1, "n": [-1]}},
    ]
    found = read(json.dumps(records), "t.json")
    assert found.table.columns[0].type == "STRUCT(ns BIGINT, id HUGEINT, n BIGINT[])"
    assert [{"a": value} for [value] in found.rows] == records


def test_geojson_has_a_column_for_each_property_and_a_points_position(read):
    shapes = [("Point", [10.5, 59.9]), ("LineString", [[1, 2], [3, 4]])]
    features = [
        {
            "type": "Feature",
            "id": n,
            "properties": {"type": "park", "trees": 5 + n},
            "geometry": {"type": kind, "coordinates": places},
        }
        for n, (kind, places) in enumerate(shapes)
    ]
    content = json.dumps({"type": "FeatureCollection", "features": features})
    assert read(content, "parks.geojson").run(
        "SELECT id, type, trees, geometry.type, longitude, latitude FROM parks"
    ) == [[0, "park", 5, "Point", 10.5, 59.9], [1, "park", 6, "LineString", None, None]]
    assert read(content, "parks.json").run(
        "SELECT type, properties.trees, property_type, trees FROM parks LIMIT 1"
    ) == [["Feature", 5, "park", 5]]


def test_nested_numbers_are_not_rounded(read):
    found = read(json.dumps([{"a": {"id": 2**70 + 1}}, {"a": {"id": 1}}]), "t.json")
    assert found.run("SELECT CAST(a.id AS HUGEINT) FROM t") == [[2**70 + 1], [1]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": 1}\n{"a": 2}\n{"a": \n', "line 3 is not JSON"),
        ('{"x": {"n": 1}, "x": {"n": 2}}', "the key 'x' twice"),
        ('[{"a": ' + "[" * 101 + "]" * 101 + "}]", "100 levels"),
        ("[" * 100_000, "100 levels"),
        ("[]", "empty"),
    ],
    ids=["syntax", "repeated", "deep", "deeper", "empty"],
)
def test_bad_input_names_its_cause(read, content, cause):
    with pytest.raises(SourceError, match=cause):
        read(content, "a.json")


def test_keys_that_are_not_read_are_named(read):
    document = {"ok": True, "result": {"page": 1, "items": RECORDS}}
    assert "not 'ok', 'page'" in read(json.dumps(document), "a.json").told


def test_only_a_single_document_has_a_size_limit(read, monkeypatch):
    monkeypatch.setattr(json_records, "_LONGEST", 40)
    assert len(read(SHAPES["lines"], "a.json").rows) == 2
    for content in (SHAPES["list"], json.dumps(RECORDS), gzip.compress(b"[" + b"1," * 99 + b"1]")):
        with pytest.raises(SourceError, match="Save it as JSON Lines"):
            read(content, "a.json")


TEXT = st.text(max_size=12).map(lambda text: f"x{text}")
FLOATS = st.floats(allow_nan=False, allow_infinity=False)


@settings(max_examples=20)
@given(st.lists(st.tuples(TEXT, st.integers(-(10**30), 10**30), st.none() | FLOATS), min_size=1))
def test_records_read_back_equal(read, rows):
    lines = "".join(json.dumps(dict(zip("abc", row, strict=True))) + "\n" for row in rows)
    assert read(lines, "a.jsonl").rows == [list(row) for row in rows]
