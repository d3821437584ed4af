"""Turn GeoJSON's features into flat records."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any


def is_geojson(document: dict[str, Any]) -> bool:
    if document.get("type") == "Feature":
        return "geometry" in document
    features = document.get("features")
    is_listed = isinstance(features, list) and all(isinstance(each, dict) for each in features)
    return document.get("type") == "FeatureCollection" and is_listed


def feature_records(document: dict[str, Any], path: Path) -> Iterator[dict[str, Any]]:
    """Yield a record for each feature: its properties, its geometry, and a point's position.

    A file that is named .json also keeps `type` and `properties`, like any other list of records.
    """
    is_named_so = ".geojson" in map(str.lower, path.suffixes)
    system = str(document.get("crs", "CRS84"))
    axes = ("longitude", "latitude") if "CRS84" in system or "4326" in system else ("x", "y")
    for feature in document.get("features", [document]):
        properties, geometry = feature.get("properties"), feature.get("geometry")
        properties = properties if isinstance(properties, dict) else {}
        if is_named_so:
            own = {key: feature[key] for key in feature if key not in ("type", "properties")}
            record = _merged(properties, own, "feature")
        else:
            record = _merged(feature, properties, "property")
        match geometry:
            case {"type": "Point", "coordinates": [first, second, *_]}:
                record = _merged(record, dict(zip(axes, (first, second), strict=True)), "point")
        yield record


def _merged(first: dict[str, Any], second: dict[str, Any], prefix: str) -> dict[str, Any]:
    return first | {f"{prefix}_{key}" if key in first else key: v for key, v in second.items()}
