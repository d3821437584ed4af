"""The real SmolLM2-135M, and folders made from it."""

import json

from nl2sql.models.embedded.cache import cached_folder

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def small_folder(lacking):
    return cached_folder(SMALL) or lacking(
        f"{SMALL} is not in the Hugging Face cache; docs/development.md says how to get it."
    )


def variant(original, folder, **changes):
    """Link to the files of `original`. Each keyword names a JSON file, and gives new fields."""
    folder.mkdir(exist_ok=True)
    for file in original.iterdir():
        if file.stem in changes:
            fields = json.loads(file.read_bytes()) | changes[file.stem]
            (folder / file.name).write_text(json.dumps(fields))
        elif file.is_file() and not (folder / file.name).exists():
            (folder / file.name).symlink_to(file.resolve())
    return folder
