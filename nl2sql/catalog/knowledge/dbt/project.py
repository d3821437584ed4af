"""Match a dbt project to a source's tables, and take its descriptions, keys and values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.annotations import Annotations, Place, find_column, find_table
from nl2sql.catalog.knowledge.comments import ONE_OF, short_comment
from nl2sql.catalog.knowledge.dbt.manifest import Constraint, Manifest, Node
from nl2sql.catalog.knowledge.dbt.metrics import add_metrics
from nl2sql.sources.schema import Reference, Table, literal

_KINDS_OF_TABLE = ("model", "snapshot", "seed", "source")  # in the order of their claim to a name
_UNIQUE_TESTS = ("unique", "unique_combination_of_columns")
_CALL = re.compile(r"\b(ref|source)\s*\(([^()]*)\)")
_MARKUP = re.compile(r"\[([^]]*)\]\([^)]*\)|\*\*|`|^#+ ", re.M)


@dataclass(frozen=True)
class Project:
    """A project is a dbt manifest, as a document of the notes."""

    path: Path
    manifest: Manifest

    def annotate(self, catalog: Catalog, found: Annotations) -> None:
        reader = _Reader(self, catalog, found)
        reader.describe()
        reader.add_primary_keys()
        reader.add_references()
        add_metrics(self.path, self.manifest, reader.tables, found.applied_to(catalog), found)


class _Reader:
    def __init__(self, project: Project, catalog: Catalog, found: Annotations) -> None:
        self._path, self._found = project.path, found
        manifest = project.manifest
        nodes = {**manifest.nodes, **manifest.sources}
        self._nodes = {
            key: node
            for kind in _KINDS_OF_TABLE
            for key, node in nodes.items()
            if node.resource_type == kind
        }
        self._tests = [node for node in nodes.values() if node.test_metadata.name]
        self._semantic = [(model, model.node) for model in manifest.semantic_models.values()]
        self._unique: dict[str, list[frozenset[str]]] = {}  # each table's keys, by their columns
        self.tables = self._matched(catalog)  # by the id of their node

    def _matched(self, catalog: Catalog) -> dict[str, Table]:
        """Give each table to one node: that in its own schema, or else one of the same name.

        The source may be an export, or another environment's build, so a schema need not match.
        """
        owners: dict[str, tuple[str, Table]] = {}
        built = {key: n for key, n in self._nodes.items() if n.config.materialized != "ephemeral"}
        for key, node in built.items():
            if node.namespace and (table := catalog.table(node.full_name)):
                owners.setdefault(table.full_name, (key, table))
        placed = {key for key, _ in owners.values()}
        for key, node in built.items():
            if key not in placed and (table := find_table(catalog, node.table_name)):
                owners.setdefault(table.full_name, (key, table))
        return dict(owners.values())

    def describe(self) -> None:
        """Make comments of the descriptions and the accepted values."""
        said: dict[Place, str] = {}
        accepted: dict[Place, str] = {}
        for key, node in self._nodes.items():
            if node.description and (table := self._table(key)):
                said[table.full_name, ""] = node.description
            for column in node.columns.values():
                if column.description and (places := self._places(key, [column.name])):
                    said[places[0]] = column.description
        for test, key, columns in self._tests_named("accepted_values"):
            arguments = test.test_metadata.kwargs
            if not isinstance(values := arguments.get("values"), list):
                self._leave_out(test, "the test", "its values are not a plain list")
            elif places := self._places(key, columns):
                written = (literal(v) if isinstance(v, str) else str(v) for v in values)
                written = written if arguments.get("quote", True) else (str(v) for v in values)
                accepted[places[0]] = ONE_OF + ", ".join(written)
        for place in {**said, **accepted}:
            text = _MARKUP.sub(lambda match: match[1] or "", said.get(place, ""))
            names = [name for name in place if name]
            if comment := short_comment(names, [text], accepted.get(place, "")):
                self._found.comments[place] = comment

    def add_primary_keys(self) -> None:
        """Take a table's key from its constraints, its primary entity or else its unique tests."""
        stated = [(k, columns) for k, _, columns in self._constraints("primary_key")]
        for kind in ("primary", "unique"):
            stated += [
                (k, [e.sql]) for m, k in self._semantic for e in m.entities if e.type == kind
            ]
        filled = {(key, *columns) for _, key, columns in self._tests_named("not_null")}
        tested = [(key, columns) for _, key, columns in self._tests_named(*_UNIQUE_TESTS)]
        tested += [(key, columns) for key, _, columns in self._constraints("unique")]
        tested.sort(key=lambda each: (each[0], *each[1]) not in filled)
        for key, columns in [*stated, *tested]:
            if places := self._places(key, columns):
                owner, names = places[0][0], [name for _, name in places]
                self._found.primary_keys.setdefault(owner, names)
                self._unique.setdefault(owner, []).append(frozenset(names))
        for table in self.tables.values():
            if declared := frozenset(c.name for c in table.columns if c.primary_key):
                self._unique.setdefault(table.full_name, []).append(declared)

    def add_references(self) -> None:
        """Take foreign keys from constraints, relationships tests and entities, in that order."""
        for key, constraint, columns in self._constraints("foreign_key"):
            target, theirs = constraint.to, constraint.to_columns
            if not target and (older := re.fullmatch(r"(.+)\((.+)\)\s*", constraint.expression)):
                target, theirs = older[1], older[2].split(",")
            self._refer(key, columns, self._node_named(target), theirs)
        for test, key, columns in self._tests_named("relationships"):
            arguments = test.test_metadata.kwargs
            parent = self._node_named(str(arguments.get("to")), test.depends_on.nodes)
            self._refer(key, columns, parent, [str(arguments.get("field"))])
        owners = {
            entity.name: (key, entity.sql)
            for kind in ("unique", "primary")
            for model, key in self._semantic
            for entity in model.entities
            if entity.type == kind
        }
        for model, key in self._semantic:
            for entity in model.entities:
                parent, column = owners.get(entity.name, (key, entity.sql))
                if (parent, column) != (key, entity.sql):
                    self._refer(key, [entity.sql], parent, [column])

    def _refer(self, key: str, own: Sequence[str], parent: str, theirs: Sequence[str]) -> None:
        if not (starts := self._places(key, own)):
            return
        ends = self._places(parent, theirs) if parent else []
        what = f"the key on {', '.join(own)}"
        if len(ends) != len(starts):
            self._leave_out(self._nodes[key], what, "the source lacks what it points at")
            return
        # A relationships test may also check that each order has lines, which is no key.
        table, names = ends[0][0], frozenset(name for _, name in ends)
        if names not in self._unique.get(table, [names]):
            why = f"{table}.{ends[0][1]} is not known to be unique"
            self._leave_out(self._nodes[key], what, why)
            return
        for start, (_, column) in zip(starts, ends, strict=True):
            self._found.references.setdefault(start, Reference(table=table, column=column))

    def _constraints(self, kind: str) -> Iterator[tuple[str, Constraint, list[str]]]:
        """Yield each constraint of a kind, between its node's id and its columns."""
        for key, node in self._nodes.items():
            listed = [(each, each.columns) for each in node.constraints]
            listed += [(each, [c.name]) for c in node.columns.values() for each in c.constraints]
            yield from ((key, each, columns) for each, columns in listed if each.type == kind)

    def _tests_named(self, *names: str) -> Iterator[tuple[Node, str, list[str]]]:
        """Yield each such test that holds for a whole table, with its node's id and its columns."""
        for test in (test for test in self._tests if test.test_metadata.name in names):
            arguments = test.test_metadata.kwargs
            model = str(arguments.get("model"))
            key = test.attached_node or self._node_named(model, test.depends_on.nodes)
            columns = arguments.get("combination_of_columns")
            if not isinstance(columns, list):
                columns = [test.column_name or arguments.get("column_name")]
            if not test.config.where:
                yield test, key, list(map(str, columns))
            elif names != ("not_null",):
                self._leave_out(test, "the test", "it holds for only some of the rows")

    def _node_named(self, text: str, among: Sequence[str] = ()) -> str:
        """Return the id of the node in a `ref(…)`, a `source(…)` or a table's name, or ""."""
        nodes = {k: self._nodes[k] for k in among or self._nodes if k in self._nodes}
        if not (call := _CALL.search(text)):
            name = "." + re.sub(r'["`\s]', "", text).casefold()
            full = {f".{node.full_name.casefold()}": key for key, node in nodes.items()}
            return next((k for n, k in full.items() if name.endswith(n) or n.endswith(name)), "")
        given, *version = re.split(r"\bv(?:ersion)?\s*=", call[2])
        *above, name = re.findall(r"""["']([^"']+)["']""", given) or [""]
        source = "".join(above) if call[1] == "source" else ""
        named = [k for k, node in nodes.items() if (node.source_name, node.name) == (source, name)]
        wanted = "".join(version).strip("'\" ")
        fitting = (k for k in named if nodes[k].version == (wanted or nodes[k].latest_version))
        return next(fitting, "")

    def _table(self, key: str) -> Table | None:
        if key not in self.tables and (node := self._nodes.get(key)):
            is_built = node.config.materialized != "ephemeral"
            why = "the source has no such table" if is_built else "dbt never builds it"
            self._leave_out(node, f"the table {node.full_name}", why)
        return self.tables.get(key)

    def _places(self, key: str, names: Sequence[str]) -> list[Place]:
        """Return the source's columns for those of a node, or none if it lacks one of them."""
        if not (table := self._table(key)):
            return []
        places = []
        for name in names:
            if not (column := find_column(table, name)):
                why = f"{table.full_name} has no such column"
                self._leave_out(self._nodes[key], f"the column {name}", why)
                return []
            places.append((table.full_name, column.name))
        return places

    def _leave_out(self, node: Node, what: str, why: str) -> None:
        self._found.leave_out(f"{self._path}, {node.resource_type} {node.name}", what, why)
