"""Find the models that are already on this machine, without asking the hub."""

import json
from pathlib import Path

from huggingface_hub import try_to_load_from_cache


def model_folder(name: str) -> Path | None:
    """Return the folder that `name` is, or else the one that it was downloaded to."""
    named = Path(name).expanduser()
    return named if named.is_dir() else cached_folder(name)


def cached_folder(name: str) -> Path | None:
    """Return the model's folder, if an earlier download got all of it."""
    try:
        config = try_to_load_from_cache(name, "config.json")
    except ValueError:  # not a name that the hub could have
        return None
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    index = folder / "model.safetensors.index.json"
    weights = ["model.safetensors"]
    if index.exists():
        weights = json.loads(index.read_bytes())["weight_map"].values()
    needed = ["tokenizer.json", "tokenizer_config.json", *weights]
    return folder if all((folder / file).exists() for file in needed) else None
