"""Find the public data sets that benchmarks read, and load their dumps into PostgreSQL."""

import os
import subprocess
from pathlib import Path

import psycopg

DATA = Path(os.environ["NL2SQL_BENCH_DATA"])


def new_database(name: str, script: str = "") -> str:
    """Make a database on the server of `scripts/with_servers.py postgres`, and return its URL."""
    server = os.environ["NL2SQL_TEST_POSTGRES_URL"]
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"DROP DATABASE IF EXISTS {name}".encode())
        admin.execute(f"CREATE DATABASE {name}".encode())
    url = f"{server.rpartition('/')[0]}/{name}"
    load = ["psql", "--quiet", "--output", os.devnull, url]
    subprocess.run(load, input=f"{script};\nANALYZE;".encode(), check=True, capture_output=True)
    return url


def loaded(name: str) -> str:
    """Load classicmodels or one of defog's databases, and return its URL."""
    is_defog = name != "classicmodels"
    dump = DATA / (f"defog/databases/{name}.sql" if is_defog else "classicmodels/seed.sql")
    return new_database(f"bench_{name}", dump.read_text(encoding="utf-8"))
