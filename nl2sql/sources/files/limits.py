"""The most that a data file may hold. Past these, reading it could exhaust the machine."""

from nl2sql.sources.files.job import Job

MAX_COLUMNS = 2_000
MAX_CELL_CHARACTERS = 10_000_000
MAX_LINE_CHARACTERS = 2 * MAX_CELL_CHARACTERS
MAX_JSON_DEPTH = 100
MAX_JSON_DOCUMENT_MB = 256
MAX_UNPACKED_MB = 1_024
MAX_SHEET_CELLS = 50_000_000


def check_columns(job: Job, count: int) -> None:
    if count > MAX_COLUMNS:
        raise job.refusal(
            f"it has more than the limit of {MAX_COLUMNS:,} columns",
            "Export fewer columns, or swap rows and columns",
        )
