"""Work out from Trino's plan how many rows a query handles."""

import math
from collections.abc import Iterator
from typing import Any

from nl2sql.sources.servers.server import Estimate

Node = dict[str, Any]

# A plan of these alone stops reading once it has the rows that are wanted.
_STREAMING = ("Output", "Limit", "Project", "TableScan", "ScanProject", "Exchange")


def estimate_of(plan: Node) -> Estimate:
    """Estimate a query's work as the most rows of any step. Without statistics that is zero."""
    nodes = list(_nodes(plan))
    most = max(max(_rows(node), default=0) for node in nodes)
    returned = min(_rows(plan), default=most)
    if all(
        node["name"].removeprefix("Local").removeprefix("Remote").startswith(_STREAMING)
        for node in nodes
    ):
        return Estimate(0, returned, returned)
    return Estimate(most, most, returned)


def _nodes(node: Node) -> Iterator[Node]:
    yield node
    for child in node["children"]:
        yield from _nodes(child)


def _rows(node: Node) -> list[float]:
    counts = (float(estimate["outputRowCount"]) for estimate in node.get("estimates", ()))
    return list(filter(math.isfinite, counts))
