"""A table of a pruned schema, as the trace tells of it."""

from pydantic import BaseModel, ConfigDict


class Kept(BaseModel):
    model_config = ConfigDict(frozen=True)

    table: str
    why: str
    columns_left_out: int = 0

    def __str__(self) -> str:
        cut = f" ({self.columns_left_out} columns left out)" if self.columns_left_out else ""
        return f"{self.table}: {self.why}{cut}"
