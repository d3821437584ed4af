"""Unpack the data files of a zip file into our cache, where they are read like a folder."""

import shutil
import zipfile
from pathlib import Path, PurePosixPath

from nl2sql.sources.files.cache import cached
from nl2sql.sources.files.data_file import MAX_UNPACKED_MB, DataFile, FileContents
from nl2sql.sources.files.kinds import MAX_FILES, ZIP_ERRORS, is_dump, kind_by_name, may_be_text

_ANNOUNCED_FROM_BYTES = 20 << 20


def unpacked(file: DataFile, cache: Path) -> Path:
    """Return the folder of a zip file's contents. Its path ends in the file's `relative` one."""
    inside = Path("unpacked", file.relative)

    def build(folder: Path) -> list[FileContents]:
        try:
            with zipfile.ZipFile(file.path) as archive:
                _unpack(file, archive, folder / inside)
        except ZIP_ERRORS as error:
            cause = f"it is not a sound zip file ({error})"
            raise file.refusal(cause, "Get a new copy, or unpack it and open the folder") from None
        return [FileContents(label=file.label)]

    return cached([file], cache, build, purpose=str(inside))[0] / inside


def _unpack(file: DataFile, archive: zipfile.ZipFile, target: Path) -> None:
    wanted = {entry: path for entry in archive.infolist() if (path := _path_of(entry))}
    advice = "Unpack it, and open the folder"
    # The library stops at the size that an entry states, so a false one cannot pass the limit.
    size = sum(entry.file_size for entry in wanted)
    if size > MAX_UNPACKED_MB << 20:
        raise file.refusal(f"it unpacks to more than the limit of {MAX_UNPACKED_MB:,} MB", advice)
    if len(wanted) > MAX_FILES:
        raise file.refusal(f"it has more than the limit of {MAX_FILES:,} files", advice)
    if any(entry.flag_bits & 1 for entry in wanted):
        raise file.refusal("it has a password", advice)
    if len({str(path).casefold() for path in wanted.values()}) < len(wanted):
        raise file.refusal("it holds two files of one name", advice)
    if size >= _ANNOUNCED_FROM_BYTES:
        file.progress(f"Unpacking {file.label} ({size / 1e6:,.0f} MB). This is done once.")
    target.mkdir(parents=True)
    for entry, path in wanted.items():
        file.stop_if_cancelled()
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        with archive.open(entry) as packed, (target / path).open("wb") as copy:
            shutil.copyfileobj(packed, copy)


def _path_of(entry: zipfile.ZipInfo) -> Path | None:
    """Return where an entry goes, which is never outside the folder, or None if it is not data."""
    parts = PurePosixPath(entry.filename.replace("\\", "/")).parts
    path = Path(*(part.replace(":", "_") for part in parts if part.strip("./")))
    is_log = path.name.endswith(("-wal", ".wal"))  # It holds a database's latest rows.
    is_data = kind_by_name(path) or may_be_text(path) or is_dump(path) or is_log
    is_hidden = any(part.startswith(".") or part == "__MACOSX" for part in path.parts)
    is_file = path.parts and not entry.filename.endswith(("/", "\\"))
    return path if is_file and is_data and not is_hidden else None
