"""Every mend and every doubt is listed, and has a case for each rule name that it can give."""

import ast
import inspect
import pkgutil
import tomllib
from pathlib import Path

import pytest

from nl2sql.checks import doubts, mends

MENDS = [mend for mend, _ in mends.MENDS]


def rule_names(rule):
    """Return the names in the verdicts that a rule's module makes."""
    module, written = inspect.getmodule(rule), []
    for node in ast.walk(ast.parse(inspect.getsource(module))):
        match node:
            case ast.Call(func=ast.Attribute(attr="mended" | "doubt"), args=[name, *_]):
                written.append(name)
            case ast.keyword(arg="rule", value=name):
                written.append(name)
    # A name that is worked out at run time fails here, since no case could be required for it.
    return {
        getattr(module, n.id) if isinstance(n, ast.Name) else ast.literal_eval(n) for n in written
    }


@pytest.mark.parametrize(
    ("rules", "file", "table"),
    [(MENDS, "mends.toml", "mended"), (doubts.DOUBTS, "doubts.toml", "doubted")],
    ids=["mends", "doubts"],
)
def test_every_rule_name_has_a_case(rules, file, table):
    cases = tomllib.loads(Path(__file__).with_name(file).read_text(encoding="utf-8"))[table]
    names = [rule_names(rule) for rule in rules]
    assert all(names)
    assert set().union(*names) == {case["rule"] for case in cases}


@pytest.mark.parametrize(
    ("rules", "package"), [(MENDS, mends), (doubts.DOUBTS, doubts)], ids=["mends", "doubts"]
)
def test_every_file_holds_one_listed_rule(rules, package):
    files = [module.name for module in pkgutil.iter_modules(package.__path__)]
    assert sorted(rule.__module__.rpartition(".")[2] for rule in rules) == sorted(files)
