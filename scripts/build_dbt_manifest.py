"""Rebuild the tests' dbt manifest: `python scripts/build_dbt_manifest.py PATH/TO/dbt`.

It needs dbt-duckdb, which is best installed in an environment of its own.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).parent.parent / "tests" / "catalog" / "dbt_ferries"

_PARTS = ("nodes", "sources", "semantic_models", "metrics")
_METADATA = ("dbt_schema_version", "dbt_version", "adapter_type", "project_name")
# These are bulky, or differ from one build or machine to the next.
_DROPPED = {"macros", "created_at", "checksum", "root_path", "build_path", "compiled_path"}
_DROPPED |= {"raw_code", "compiled_code", "unrendered_config", "docs", "contract"}


def trimmed(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: trimmed(each) for name, each in value.items() if name not in _DROPPED}
    return list(map(trimmed, value)) if isinstance(value, list) else value


def built(dbt: str) -> dict[str, Any]:
    """Build a copy of the project, and return its manifest."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(PROJECT, folder, dirs_exist_ok=True)
        # The project's one source stands for a table that is missing, so its test cannot run.
        command = [dbt, "--no-send-anonymous-usage-stats", "build", "--exclude", "source:office"]
        subprocess.run(command, cwd=folder, check=True)
        manifest: dict[str, Any] = json.loads(Path(folder, "target", "manifest.json").read_bytes())
    return manifest


def written(manifest: dict[str, Any]) -> str:
    """Return the parts that nl2sql reads, with a line for each node so that changes show."""
    metadata = {name: manifest["metadata"][name] for name in _METADATA}
    parts = [f'"metadata": {json.dumps(metadata)}']
    for part in _PARTS:
        nodes = sorted(trimmed(manifest[part]).items())
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(node)}" for key, node in nodes)
        parts.append(f'"{part}": {{\n{lines}\n}}')
    return "{\n" + ",\n".join(parts) + "\n}\n"


if __name__ == "__main__":
    program = Path(shutil.which(sys.argv[1] if sys.argv[1:] else "dbt") or sys.exit(__doc__))
    (PROJECT / "manifest.json").write_text(written(built(str(program.absolute()))))
