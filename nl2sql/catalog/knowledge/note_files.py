"""Find the files of notes, and read each as its kind: Markdown, a dictionary or a manifest."""

from collections.abc import Sequence
from pathlib import Path

from nl2sql.catalog.knowledge.dbt.manifest import REBUILD, parse_manifest
from nl2sql.catalog.knowledge.dbt.project import Project
from nl2sql.catalog.knowledge.dictionary import parse_dictionary
from nl2sql.catalog.knowledge.notes import Notes
from nl2sql.errors import UsageError
from nl2sql.sources.files.kinds import kind_by_name
from nl2sql.storage import read_text

_LARGEST_MANIFEST_MB = 300
_NO_HEADER = "no line of it has headers such as `column` and `description`"


def read_notes(path: Path) -> Notes:
    """Read the file or the folder that the user named as notes."""
    try:
        path = _manifest_in(path.expanduser()) or path.expanduser()
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    notes = _read_folder(path) if path.is_dir() else _read_file(path)
    if path.is_dir() and not (notes.text or notes.documents):
        cause = notes.left_out[0] if notes.left_out else "It holds no CSV or Markdown file."
        raise UsageError(
            f"The folder {path} has no notes that can be read. {cause} "
            "Name a data dictionary, a Markdown file or dbt's manifest.json."
        )
    return notes


def notes_beside(source_names: Sequence[str]) -> dict[Path, Notes]:
    """Read the schema.md and the database_description folder beside each source, in any case."""
    named = [path for path in map(Path, source_names) if path.is_absolute()]
    found = {}
    for folder in dict.fromkeys(path if path.is_dir() else path.parent for path in named):
        for path in sorted(folder.glob("[SsDd]*")):
            if path.name.lower() == "schema.md":
                found[path] = _read_file(path)
            elif path.name.lower() == "database_description" and path.is_dir():
                found[path] = _read_folder(path)
    return found


def _manifest_in(folder: Path) -> Path | None:
    """Return the manifest, if the folder is a dbt project or its `target`."""
    for path in (folder / "manifest.json", folder / "target" / "manifest.json"):
        if path.is_file():
            return path
    if (folder / "dbt_project.yml").is_file():
        raise UsageError(f"The dbt project {folder} has no manifest yet. {REBUILD}.")
    return None


def _read_file(path: Path, stands_alone: bool = True) -> Notes:
    label = f"The notes file {path}"
    if kind_by_name(path) == "json":
        text = read_text(path, label, _LARGEST_MANIFEST_MB, "Parse a smaller dbt project")
        if manifest := parse_manifest(path, text):
            return Notes(documents=[Project(path, manifest)])
    text = read_text(path, label, if_not_text="Save it as Markdown or CSV, in UTF-8")
    if kind_by_name(path) != "delimited":
        return Notes.of_markdown(path, text)
    if dictionary := parse_dictionary(path, text, stands_alone):
        empty = [] if dictionary.entries else [f"{path} has a header, but describes no column."]
        return Notes(documents=[dictionary], left_out=empty)
    if not text.strip():
        return Notes(left_out=[f"{path} is empty."])
    if not stands_alone:
        raise UsageError(f"{path} is not a data dictionary, since {_NO_HEADER}.")
    notice = f"{path} is read as plain text and not as a data dictionary, since {_NO_HEADER}."
    return Notes(text.strip(), left_out=[notice])


def _read_folder(folder: Path) -> Notes:
    """Read a folder's files. One that cannot be read is named, and the rest still count."""
    parts = []
    for path in sorted(folder.glob("[!.~]*")):
        if kind_by_name(path) == "delimited" or path.suffix.lower() == ".md":
            try:
                parts.append(_read_file(path, stands_alone=False))
            except UsageError as error:
                parts.append(Notes(left_out=[f"{error} The file is left out."]))
    return Notes.joined(parts)
