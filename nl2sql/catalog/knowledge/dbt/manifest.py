"""Define the parts of dbt's manifest.json that we read, and check a file against them."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from nl2sql.errors import UsageError

REBUILD = "Run `dbt parse`, and name the target/manifest.json that it writes"


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        """Let a default stand for null, which dbt writes for whatever is not set."""
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}


class Constraint(_Part):
    """A constraint of a model's contract may be a primary or a foreign key."""

    type: str
    columns: list[str] = []
    to: str = ""
    to_columns: list[str] = []
    expression: str = ""  # the older way to name a target: "shop.orders (id)"


class NodeColumn(_Part):
    """This is what the project says of one column."""

    name: str
    description: str = ""
    constraints: list[Constraint] = []


class _TestMetadata(_Part):
    name: str = ""
    kwargs: dict[str, Any] = {}


class _Config(_Part):
    materialized: str = ""
    where: str = ""


class _DependsOn(_Part):
    nodes: list[str] = []


class Node(_Part):
    """A node is a model, a seed, a snapshot, a source's table or a test."""

    name: str
    resource_type: str
    namespace: str = Field("", alias="schema")
    alias: str = ""
    identifier: str = ""
    source_name: str = ""
    version: str = ""
    latest_version: str = ""
    description: str = ""
    columns: dict[str, NodeColumn] = {}
    constraints: list[Constraint] = []
    config: _Config = _Config()
    depends_on: _DependsOn = _DependsOn()
    attached_node: str = ""
    column_name: str = ""
    test_metadata: _TestMetadata = _TestMetadata()

    @property
    def table_name(self) -> str:
        return self.identifier or self.alias or self.name

    @property
    def full_name(self) -> str:
        return ".".join(filter(None, [self.namespace, self.table_name]))


class _Granularity(_Part):
    time_granularity: str = ""


class Element(_Part):
    """An element is an entity, a dimension or a measure of a semantic model."""

    name: str = ""
    expr: str = ""
    type: str = ""
    type_params: _Granularity = _Granularity()
    agg: str = ""
    agg_time_dimension: str = ""
    non_additive_dimension: dict[str, Any] = {}
    semantic_model: str = ""  # only where a metric states its own aggregate

    @property
    def sql(self) -> str:
        return self.expr or self.name


class SemanticModel(_Part):
    """A semantic model names the entities, dimensions and measures of one model."""

    name: str
    depends_on: _DependsOn = _DependsOn()
    defaults: Element = Element()
    primary_entity: str = ""
    entities: list[Element] = []
    dimensions: list[Element] = []
    measures: list[Element] = []

    @property
    def node(self) -> str:
        """Return the id of the model that it is about."""
        return "".join(self.depends_on.nodes[:1])

    def identified_by(self, entity: str) -> bool:
        """Tell whether each of its rows is one such entity."""
        own = (each.name for each in self.entities if each.type in ("primary", "unique"))
        return entity in (self.primary_entity, *own)


class _Filter(_Part):
    where_sql_template: str = ""
    where_filters: list["_Filter"] = []

    @property
    def templates(self) -> list[str]:
        return [f.where_sql_template for f in (self, *self.where_filters) if f.where_sql_template]


class Input(_Part):
    """An input is the measure of a simple metric, or one side of a ratio."""

    name: str = ""
    filter: _Filter = _Filter()
    fill_nulls_with: int | None = None
    offset_window: object = None
    offset_to_grain: object = None


class _MetricParameters(_Part):
    measure: Input = Input()
    numerator: Input = Input()
    denominator: Input = Input()
    # Newer projects have no measures, and state these in the metric.
    metric_aggregation_params: Element | None = None
    expr: str = ""
    fill_nulls_with: int | None = None


class Metric(_Part):
    """A metric is a named figure. One from before dbt 1.6 has no `type_params`."""

    name: str
    label: str = ""
    type: str = ""
    type_params: _MetricParameters | None = None
    filter: _Filter = _Filter()


class _Metadata(_Part):
    adapter_type: str = ""


class Manifest(_Part):
    """A manifest holds a dbt project, each part under its unique id."""

    metadata: _Metadata
    nodes: dict[str, Node]
    sources: dict[str, Node] = {}
    semantic_models: dict[str, SemanticModel] = {}
    metrics: dict[str, Metric] = {}


def parse_manifest(path: Path, text: str) -> Manifest | None:
    """Return the manifest in a file's text, or None if the file is not meant to be one."""
    if path.name.lower() != "manifest.json" and '"dbt_schema_version"' not in text:
        return None
    try:
        given = json.loads(text)
        if "/manifest/" in given["metadata"]["dbt_schema_version"]:
            return Manifest.model_validate(given)
        cause = "is another of dbt's files, and not its manifest"
    except json.JSONDecodeError as error:
        cause = f"is not whole JSON (line {error.lineno}: {error.msg})"
    except ValidationError as error:
        problem = error.errors()[0]
        place = " > ".join(map(str, problem["loc"]))
        cause = f"is not a manifest that nl2sql can read ({place}: {problem['msg']})"
    except (KeyError, TypeError, RecursionError):
        cause = "is not dbt's manifest, since it has no `dbt_schema_version`"
    raise UsageError(f"{path} {cause}. {REBUILD}.")
