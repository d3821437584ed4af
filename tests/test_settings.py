from pathlib import Path

import pytest

from nl2sql.errors import UsageError
from nl2sql.settings import load_settings


def test_flags_then_environment_then_dotenv_then_config(home, monkeypatch):
    def chosen(**flags):
        settings = load_settings(**flags)
        return settings.ollama_model, settings.max_rows

    assert chosen() == ("qwen3:8b", 100_000)
    (home / "config.toml").write_text('version = 1\nollama_model = "config"\nmax_rows = 1')
    assert chosen() == ("config", 1)
    Path(".env").write_text("OLLAMA_MODEL=dotenv\r\nNL2SQL_MAX_ROWS=2\r\nOTHER=x", "utf-8-sig")
    assert chosen() == ("dotenv", 2)
    monkeypatch.setenv("OLLAMA_MODEL", "environment")
    monkeypatch.setenv("NL2SQL_MAX_ROWS", "3")
    assert chosen(ollama_model=None) == ("environment", 3)
    assert chosen(ollama_model="flag", max_rows=4) == ("flag", 4)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("max_rows = 0", "`max_rows` in .*config.toml is not valid"),
        ("max_row = 1", "unknown setting, `max_row`"),
        ("max_rows = ", "cannot be read"),
        ("version = 2", "Upgrade"),
    ],
)
def test_a_bad_config_file_is_named(home, config, expected):
    (home / "config.toml").write_text(config)
    with pytest.raises(UsageError, match=expected):
        load_settings()


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("NL2SQL_PROVIDER", "cloud")
    with pytest.raises(UsageError, match=r"NL2SQL_PROVIDER.*'embedded' or 'openai'"):
        load_settings()


def test_a_choice_may_be_in_any_case_and_the_version_in_quotes(home, monkeypatch):
    (home / "config.toml").write_text('version = "1"\neffort = "Fast"')
    monkeypatch.setenv("NL2SQL_DATE_ORDER", "DMY")
    settings = load_settings()
    assert (settings.effort, settings.date_order) == ("fast", "dmy")
