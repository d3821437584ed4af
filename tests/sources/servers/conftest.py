import pytest


@pytest.fixture(autouse=True)
def no_saved_logins(monkeypatch, tmp_path):
    """The drivers read ~/.pgpass and ~/.my.cnf."""
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def unguarded(monkeypatch):
    monkeypatch.setattr("nl2sql.sources.source.guard", lambda sql, dialect: None)
