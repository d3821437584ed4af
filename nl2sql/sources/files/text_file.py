"""Read a data file's bytes as text, whether or not it is gzipped."""

import codecs
import io
from collections.abc import Iterator

from nl2sql.errors import SourceError
from nl2sql.sources.files.data_file import MAX_LINE_CHARACTERS, DataFile
from nl2sql.sources.files.kinds import is_gzipped, open_bytes
from nl2sql.storage import ENCODINGS, decode

_START_BYTES = 16 << 20
_END_BYTES = 1 << 16
_USUAL_ENCODINGS = {
    "cp1252": "Western European",
    "cp932": "Japanese",
    "gb18030": "Chinese",
    "cp949": "Korean",
    "cp1251": "Cyrillic",
    "cp1250": "Central European",
}


class LongLine(SourceError):
    """A line of the file is over the limit on its length."""

    pass


def _advice(ruled_out: str) -> str:
    """Say how to name an encoding, with the usual ones for examples, bar that which has failed."""
    failed = codecs.lookup(ruled_out).name
    first, *others = (name for name in _USUAL_ENCODINGS if name != failed)
    listed = ", ".join(f"{name} ({_USUAL_ENCODINGS[name]})" for name in others)
    return (
        f"Save it as UTF-8, or name its encoding, as in `--encoding {first}` "
        f"({_USUAL_ENCODINGS[first]}). Others are {listed}"
    )


def _encoding_of(file: DataFile, longest: int) -> str:
    with open_bytes(file.path) as stream:
        start, rest_of_line = stream.read(_START_BYTES), stream.readline(longest)
    if len(rest_of_line) % 2:  # The sample must not end halfway through UTF-16's line feed.
        rest_of_line = rest_of_line.removesuffix(b"\n")
    sample = start + rest_of_line
    if (match := decode(sample)) is None:
        raise file.refusal("it is not text in UTF-8, UTF-16 or Windows-1252", _advice("cp1252"))
    return match.encoding


def _known_encoding(named: str) -> str:
    try:
        "".encode(named)
    except (LookupError, ValueError):
        raise SourceError(
            f"'{named}' is not an encoding. Give `--encoding` one such as cp1251."
        ) from None
    return named


class TextFile:
    """A text file is read line by line, gzipped or not, in the encoding named or detected."""

    def __init__(self, file: DataFile, longest: int = MAX_LINE_CHARACTERS) -> None:
        self._file = file
        self.path = file.path
        self._longest = longest
        named = file.settings.encoding
        self.encoding = _known_encoding(named) if named else _encoding_of(file, longest)
        self.is_utf8 = codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")
        self.facts = [] if self.is_utf8 else [ENCODINGS.get(self.encoding, self.encoding)]
        if is_gzipped(file.path):
            self.facts.append("gzipped")
        self.notices = []
        if self.encoding == "cp1252" and not named:
            self.notices.append(
                "read as Windows-1252. If letters look wrong, use `--encoding` with another, "
                "such as cp1250, cp1251, cp932 or gb18030."
            )

    def lines(self) -> Iterator[str]:
        """Yield the lines with their line ends, whichever kind those are."""
        encoding = "utf-8-sig" if self.is_utf8 else self.encoding
        number = 0
        with io.TextIOWrapper(open_bytes(self._file.path), encoding, newline="") as text:
            try:
                while line := text.readline(self._longest + 1):
                    number += 1
                    if len(line) > self._longest:
                        limit = f"the limit of {self._longest:,} characters"
                        cause = f"line {number:,} is over {limit}"
                        raise LongLine(self._file.refusal(cause, "Leave the longest values out"))
                    yield line
            except UnicodeError:
                where = f"some bytes after line {number:,} are" if number else "it is"
                cause = f"{where} not {ENCODINGS.get(self.encoding, self.encoding)}"
                raise self._file.refusal(cause, _advice(self.encoding)) from None

    def may_hold(self, byte: bytes) -> bool:
        """Tell whether the file has a byte. A gzipped one is not searched, as that takes long."""
        if is_gzipped(self.path):
            return True
        with self.path.open("rb") as stream:
            return any(byte in chunk for chunk in iter(lambda: stream.read(1 << 20), b""))

    def last_lines(self) -> list[str]:
        """Return the last lines of a file in UTF-8. The first of them may be cut."""
        with open_bytes(self._file.path) as stream:
            stream.seek(max(0, stream.seek(0, io.SEEK_END) - _END_BYTES))
            return stream.read().decode(errors="replace").splitlines()
