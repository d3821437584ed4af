"""Record why a table was kept in a pruned schema.

This stands alone because traces hold it, and the app reads those before it loads any engine.
"""

from pydantic import BaseModel, ConfigDict


class Kept(BaseModel):
    """Each record names a table that was kept in a pruned schema, and says why."""

    model_config = ConfigDict(frozen=True)

    table: str
    why: str
    columns_left_out: int = 0

    def __str__(self) -> str:
        cut = f" ({self.columns_left_out} columns left out)" if self.columns_left_out else ""
        return f"{self.table}: {self.why}{cut}"
