"""Find the models that are already on this machine, without asking the hub."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path

from huggingface_hub import constants, try_to_load_from_cache

CONVERSION_VERSION = 1

_FOUR_BITS = ("Q4_K_M", "Q4_0", "Q4_K_S", "IQ4_NL", "IQ4_XS", "MXFP4")  # the best first
_PART = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)")


def model_folder(name: str) -> Path | None:
    """Return the folder that `name` is, or else the one that it was downloaded to."""
    named = Path(name).expanduser()
    return named if named.is_dir() else cached_folder(name)


def cached_folder(name: str) -> Path | None:
    """Return the folder of a model's safetensors, if an earlier download got all of it."""
    try:
        config = try_to_load_from_cache(name, "config.json")
    except ValueError:  # not a name that the hub could have
        return None
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    needed = [folder / "tokenizer.json", folder / "tokenizer_config.json", *weight_files(folder)]
    return folder if all(file.exists() for file in needed) else None


def weight_files(folder: Path) -> list[Path]:
    """Return the safetensors files that a model's folder should hold."""
    index = folder / "model.safetensors.index.json"
    if not index.exists():
        return [folder / "model.safetensors"]
    return sorted({folder / file for file in json.loads(index.read_bytes())["weight_map"].values()})


def cached_model(name: str) -> Path | None:
    """Return a downloaded model's folder or GGUF file. `name` may end in `:QUANTISATION`."""
    repository, _, wanted = name.partition(":")
    if not wanted and (folder := cached_folder(repository)):
        return folder
    snapshots = Path(
        constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "snapshots"
    )
    newest_first = sorted(snapshots.glob("*"), key=lambda each: -each.stat().st_mtime)
    return next(filter(None, (gguf_in(snapshot, wanted) for snapshot in newest_first)), None)


def gguf_in(folder: Path, wanted: str = "") -> Path | None:
    """Return the GGUF file to load from a folder, if there is a whole one."""
    files = [*folder.glob("*.gguf"), *folder.glob("*/*.gguf")]
    parts = choose_gguf((file.relative_to(folder).as_posix() for file in files), wanted)
    return folder / parts[0] if parts else None


def choose_gguf(files: Iterable[str], wanted: str = "") -> list[str]:
    """Return the parts of the wanted GGUF model. The default is a 4-bit one, or the only one."""
    models: dict[str, list[str]] = {}
    for file in sorted(files):
        if file.endswith(".gguf") and "mmproj" not in file.lower():  # That one is for images.
            models.setdefault(_PART.sub("", file), []).append(file)
    whole = {
        name: parts
        for name, parts in models.items()
        if len(parts) == (int(split[1]) if (split := _PART.search(parts[0])) else 1)
    }
    for ending in [wanted] if wanted else _FOUR_BITS:
        pattern = rf"(^|[-._/]){re.escape(ending.removesuffix('.gguf'))}\.gguf$"
        if matches := [name for name in whole if re.search(pattern, name, re.I)]:
            return whole[min(matches, key=len)]
    return next(iter(whole.values())) if len(whole) == 1 and not wanted else []


def converted_file(folder: Path) -> Path:
    """Return where a folder's model is kept as GGUF. A change to its files changes the name."""
    folder = folder.resolve()
    files = [*folder.glob("*.safetensors"), *folder.glob("*.json"), *folder.glob("*.jinja")]
    state = sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)
    place, content = (hashlib.sha256(repr(it).encode()).hexdigest()[:12] for it in (folder, state))
    name = folder.parent.parent.name if folder.parent.name == "snapshots" else folder.name
    own = Path(constants.HF_ASSETS_CACHE, "nl2sql", f"{name.removeprefix('models--')}-{place}")
    return own / f"{content}.v{CONVERSION_VERSION}.gguf"
