"""Describe Lake, a made-up server for Pond's files."""

from dataclasses import replace

from nl2sql.sources.dialects import Server
from tests.sources.made_up_engines.pond import dialect as pond

DIALECT = replace(
    pond.DIALECT,
    name="lake",
    title="Lake",
    source_class="tests.sources.made_up_engines.lake.source:LakeSource",
    opens=Server(
        schemes=("lake",),
        extra="lake",
        driver_modules=("sqlite3",),
        password_places="LAKE_PASSWORD",
        says_no_password="Who goes there",
    ),
)
