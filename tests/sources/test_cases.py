"""Each folder in `cases` holds a small file as people publish it. `cases.jsonl` has its values."""

import csv
import json
import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("cases")
CASES = list(map(json.loads, (FOLDER / "cases.jsonl").read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_a_published_file_is_read_rightly(cli, case):
    source = ["-s", FOLDER / case["name"] / case["source"], *case.get("flags", [])]
    schema = cli("schema", "--format", "json", *source)
    if "refuses" in case:
        assert schema.code == 2
        assert case["refuses"] in schema.err
        return
    tables = json.loads(schema.out)["tables"]
    assert case.get("tells", "") in schema.err
    if "sql" in case:
        ran = cli("sql", case["sql"], "--format", "csv", *source)
        assert list(csv.reader(ran.out.splitlines()))[1:] == case["rows"]
    if "row_counts" in case:
        assert sorted(table["row_count"] for table in tables) == case["row_counts"]
    for pattern in case.get("column_names", []):
        assert any(re.search(pattern, column["name"]) for column in tables[0]["columns"])
