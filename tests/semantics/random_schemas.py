"""Random keyed schemas with their rows, and the SQL that stores them."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import product

from nl2sql.sources.schema import literal, quote

# Each table follows those that it points at. "origin=airport" is a key with a name of its own.
SHAPES = {
    "single": "sale",
    "star": "store; product; customer; sale store product customer",
    "snowflake": "region; brand; customer region; product brand; bill customer; line bill product",
    "facts": "store; product; customer; sale store product customer; stock store product; "
    "refund product",
    "many_to_many": "album; playlist; track album; entry playlist track; sale track",
    "two_keys": "country; airport country; carrier; "
    "flight origin=airport destination=airport carrier; ticket flight",
    "self_join": "office; employee office manager=employee; sale employee",
    "diamond": "store; clerk store; customer; bill store clerk customer; line bill",
    "chain": "country; city country; store city; bill store; line bill; payment bill",
    "any": None,
}
# Some are reserved, some need quotes, and some are names that the compiler itself makes up.
ODD_TABLES = [
    *("order", "group", "select", "user", "data", "totals", "ranked", "values", "Table", "2024"),
    *("Order Lines", "UnitSales", 'say "hi"', "it's", "back`tick", "größe", "left-over"),
]
ODD_COLUMNS = [
    *("from", "key", "desc", "Unit Price", "netAmount", "100%", "year", "value", "count", "rank"),
    *("total", "total_2", "amount", "segment", "row_position", "place_in_group", "日付", "#"),
    *('a "b"', "o'clock", "tick`", "a.b", "x -- y", "current_date", "end", "interval", "user"),
]
TEXTS = ["Ash", "Birch", "O'Hara", "C:\\new", 'Q "x"; -- 5%']


@dataclass(eq=False)
class Link:
    columns: tuple[str, ...]
    parent: "Table"
    targets: tuple[str, ...]
    is_role: bool


@dataclass(eq=False)
class Table:
    name: str
    types: dict[str, str] = field(default_factory=dict)
    primary: tuple[str, ...] = ()
    unique: tuple[str, ...] = ()  # what keys to it point at
    links: list[Link] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    rows: list[dict] = field(default_factory=list)

    @property
    def id(self):
        """The one column that tells its rows apart, if it has one."""
        key = self.primary or self.unique
        return key[0] if len(key) == 1 else None


def random_schema(random, shape):
    lines = [line.split() for line in (SHAPES[shape] or _any_shape(random)).split(";")]
    pointed_at = {key.rpartition("=")[2] for _, *keys in lines for key in keys}
    in_roles = {key.partition("=")[2] for _, *keys in lines for key in keys}
    odd_names = random.sample(ODD_TABLES, len(lines)) if random.random() < 0.5 else None
    tables = {}
    for word, *keys in lines:
        table = tables[word] = Table(odd_names.pop() if odd_names else f"{word}s")
        styles = ["id", "id", "named", "text"]
        if word not in pointed_at:
            styles += ["none", "none", "pair", "parents"]
        elif word not in in_roles:  # The catalog cannot tell two composite keys to a table apart.
            styles += ["pair", "unique", "second"]
        _add_key(table, word, style := random.choice(styles))
        for key in keys:
            role, _, parent = key.rpartition("=")
            _add_link(table, role or parent, tables[parent], bool(role))
        if style == "parents":
            table.primary = tuple(name for link in table.links for name in link.columns)
        _add_values(random, table, word, is_odd=odd_names is not None)
        _add_rows(random, table, random.randint(3, 6) + 5 * len(keys) + 9 * (len(lines) == 1))
    return list(tables.values())


def _any_shape(random):
    words = ["zone", "brand", "depot", "batch", "visit", "claim"][: random.randint(2, 6)]
    return ";".join(
        " ".join([word, *random.sample(words[:n], min(n, random.choice([1, 1, 2])))])
        for n, word in enumerate(words)
    )


def _add_key(table, word, style):
    table.types |= {
        "id": {"id": "INTEGER"},
        "named": {f"{word}_id": "INTEGER"},
        "text": {"code": "VARCHAR(20)"},
        "pair": {"series": "INTEGER", "serial": "INTEGER"},
        "unique": {f"{word}_id": "INTEGER"},
        "second": {"id": "INTEGER", "code": "VARCHAR(20)"},
    }.get(style, {})
    names = tuple(table.types)
    table.primary = {"unique": (), "second": names[:1]}.get(style, names)
    table.unique = names[1:] if style == "second" else names


def _add_link(table, name, parent, is_role):
    columns = tuple(f"{name}_{target.rpartition('_')[2]}" for target in parent.unique)
    table.types |= {c: parent.types[t] for c, t in zip(columns, parent.unique, strict=True)}
    table.links.append(Link(columns, parent, parent.unique, is_role))


def _add_values(random, table, word, is_odd):
    names = ["units", "price", "kind", "opened", "closed"]
    if is_odd:
        names = random.sample(ODD_COLUMNS, len(names))
    elif random.random() < 0.5:
        names = [f"{word}_{name}" for name in names]
    table.numbers, table.texts = names[:2], [names[2], "name"]
    table.dates = names[3 : random.choice([3, 4, 5, 5])]
    table.types |= dict(zip(table.numbers, ["INTEGER", "DECIMAL(8, 2)"], strict=True))
    table.types |= dict.fromkeys(table.texts, "VARCHAR(20)")
    table.types |= {name: random.choice(["DATE", "DATE", "TIMESTAMP"]) for name in table.dates}


def _add_rows(random, table, count):
    pairs = list(product([1, 2, 3], range(1, count)))
    for number in range(1, count + 1):
        row = {name: _value(random, kind) for name, kind in table.types.items()}
        for name in {*table.primary, *table.unique}:
            row[name] = number if table.types[name] == "INTEGER" else f"K{number}"
        if "series" in row:
            row["series"], row["serial"] = pairs.pop(random.randrange(len(pairs)))
        for link in table.links:
            # The last parent is never chosen, so that it has no facts.
            parents = link.parent.rows[:-1] or link.parent.rows
            may_lack = link.columns[0] not in table.primary
            is_lacking = not parents or (may_lack and random.random() < 0.15)
            parent = {} if is_lacking else random.choice(parents)
            row |= {c: parent.get(t) for c, t in zip(link.columns, link.targets, strict=True)}
        taken = [[other[name] for name in table.primary] for other in table.rows]
        if not table.primary or [row[name] for name in table.primary] not in taken:
            table.rows.append(row)
        if not table.primary and not table.unique and random.random() < 0.3:
            table.rows.append(dict(row))


def _value(random, kind):
    if random.random() < 0.12:
        return None
    if kind == "INTEGER":
        return random.choice([-2, 0, 1, 2, 2, 3, 7])
    if kind.startswith("DECIMAL"):
        return random.choice([0.0, 0.25, 1.5, 1.5, 4.0, 9.75])  # exact as floats too
    if kind.startswith("VARCHAR"):
        return random.choice(TEXTS)
    day = date(random.choice([2023, 2024]), random.choice([1, 3, 4, 12]), random.choice([1, 28]))
    if kind == "DATE":
        return day
    return datetime(day.year, day.month, day.day) + timedelta(hours=random.choice([0, 9, 23]))


def as_sql(value, dialect):
    if value is None:
        return "NULL"
    return str(value) if isinstance(value, int | float) else literal(str(value), dialect)


def script_of(tables, dialect):
    def listed(names):
        return ", ".join(quote(name, dialect) for name in names)

    statements = []
    for table in tables:
        entries = [f"{listed([name])} {kind}" for name, kind in table.types.items()]
        if table.primary:
            entries.append(f"PRIMARY KEY ({listed(table.primary)})")
        if table.unique and table.unique != table.primary:
            entries.append(f"UNIQUE ({listed(table.unique)})")
        entries += [
            f"FOREIGN KEY ({listed(link.columns)}) "
            f"REFERENCES {listed([link.parent.name])} ({listed(link.targets)})"
            for link in table.links
        ]
        statements.append(f"CREATE TABLE {listed([table.name])} ({', '.join(entries)})")
        rows = [f"({', '.join(as_sql(v, dialect) for v in row.values())})" for row in table.rows]
        # DuckDB looks for a row's parent only among the rows of earlier statements.
        is_nested = any(link.parent is table for link in table.links)
        for values in rows if is_nested else [", ".join(rows)]:
            statements.append(f"INSERT INTO {listed([table.name])} VALUES {values}")
    return ";\n".join(statements)
