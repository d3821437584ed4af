"""Load the settings from flags, the environment, `.env` and the config file, in that priority."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from nl2sql.errors import UsageError
from nl2sql.folders import Folders
from nl2sql.storage import read_toml

CONFIG_VERSION = 1


class Effort(StrEnum):
    """The effort sets how many candidates and reviews a question may cost."""

    FAST = "fast"
    BALANCED = "balanced"
    THOROUGH = "thorough"


class ReviewMode(StrEnum):
    """The review mode says when the model reviews a query. With `auto`, the effort decides."""

    AUTO = "auto"
    ALWAYS = "always"
    NEVER = "never"


def _split_at_commas(value: Any) -> Any:
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list | tuple) or not all(isinstance(each, str) for each in listed):
        return value
    return [part.strip() for each in listed for part in each.split(",") if part.strip()]


def _checked_delimiter(value: str) -> str:
    if value != "space" and not (0 < len(value) <= 4 and set(value).isdisjoint('"\r\n')):
        raise ValueError("Give `tab`, `space` or one to four characters, with no quote or line end")
    return value


T = TypeVar("T")
AnyCase = Annotated[T, BeforeValidator(lambda v: v.strip().lower() if isinstance(v, str) else v)]
Patterns = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_at_commas)]


class Settings(BaseSettings):
    """The settings hold every option that a user can set.

    In the environment a field is `NL2SQL_<NAME>`, or just `<NAME>` if it has an alias.
    """

    model_config = SettingsConfigDict(
        env_prefix="NL2SQL_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
    )

    home: Path | None = None

    provider: AnyCase[Literal["ollama", "embedded", "openai"]] | None = None
    ollama_host: str | None = Field(default=None, alias="ollama_host")
    ollama_model: str = Field(default="qwen3:8b", alias="ollama_model")
    ollama_react_model: str | None = Field(default=None, alias="ollama_react_model")
    ollama_api_key: SecretStr | None = Field(default=None, alias="ollama_api_key")
    openai_base_url: str | None = Field(default=None, alias="openai_base_url")
    openai_model: str | None = Field(default=None, alias="openai_model")
    openai_api_key: SecretStr | None = Field(default=None, alias="openai_api_key")
    native_tools: bool = False  # An OpenAI-compatible server does not say if it has tools.
    fallback_model: str | None = None
    busy_retries: int = Field(default=3, ge=0)
    requests_per_minute: float | None = Field(default=None, gt=0)
    warm_up: bool = True
    embedded_model: str | None = None
    prefix_cache_mb: int = Field(default=2048, ge=0)
    embedding_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    context_tokens: int | None = Field(default=None, ge=512)
    model_timeout: float = Field(default=600, gt=0)

    effort: AnyCase[Effort] | None = None
    review: AnyCase[ReviewMode] = ReviewMode.AUTO
    tool_rounds: int = Field(default=2, ge=0)
    tools_first: bool = False
    thinking: bool = True
    quick_rate: float = Field(default=20, ge=0)
    repairs: int = Field(default=2, ge=0)
    candidates: int | None = Field(default=None, ge=1, le=5)
    examples: int = Field(default=5, ge=0, le=5)
    grounding: bool = True
    sample_values: bool = True
    mends: bool = True
    doubts: bool = True
    summary: bool = True
    intent: bool = True
    history: bool = True
    assume: bool = False
    pipeline: bool = False
    flat_view: bool = True
    read_notes: bool = True
    knowledge: Path | None = None
    seed: int | None = Field(default=None, ge=0)

    max_rows: int = Field(default=100_000, ge=1)
    query_timeout: float = Field(default=30, gt=0)
    memory_limit_mb: int = Field(default=2048, ge=64)
    include: Patterns = ()
    exclude: Patterns = ()
    schema_tokens: int = Field(default=3000, ge=200)

    connections: dict[str, SecretStr] = Field(default_factory=dict)
    cost_limit: float = Field(default=50_000_000, gt=0)
    allow_expensive: bool = False
    copy_limit: int = Field(default=100_000, ge=1)

    # These are for data files. The first four apply only where a file is ambiguous.
    date_order: AnyCase[Literal["dmy", "mdy", "ymd"]] | None = None
    decimal_mark: AnyCase[Literal["point", "comma"]] | None = None
    ragged_rows: AnyCase[Literal["keep", "skip"]] | None = None
    total_row: AnyCase[Literal["keep", "drop"]] | None = None
    header_row: int | None = Field(default=None, ge=0)
    delimiter: Annotated[str, AfterValidator(_checked_delimiter)] | None = None
    encoding: str | None = None
    missing: Patterns = ()

    langfuse_public_key: SecretStr | None = Field(default=None, alias="langfuse_public_key")
    langfuse_secret_key: SecretStr | None = Field(default=None, alias="langfuse_secret_key")
    langfuse_base_url: str | None = Field(default=None, alias="langfuse_base_url")
    langfuse_host: str | None = Field(default=None, alias="langfuse_host")
    langfuse_send_values: bool = True

    api_token: SecretStr | None = None

    theme: str = "dark"
    keys: dict[str, str] = Field(default_factory=dict)

    @property
    def folders(self) -> Folders:
        return Folders.under(self.home)


def load_settings(defaults: dict[str, Any] | None = None, **flags: Any) -> Settings:
    """Return the settings, or raise a UsageError that names the one that is not valid.

    A flag that is None counts as not given. `defaults` rank just above the config file.
    """
    given = {name: value for name, value in flags.items() if value is not None}
    if model := given.pop("model", None):
        given |= {"ollama_model": model, "openai_model": model}
    # The environment is read first, since it says where the config file is.
    overriding = _validated(given, config_file=None)
    stored = _read_config(overriding.folders.config_file) | (defaults or {})
    if not stored:
        return overriding  # Reading the environment again would add 10 ms to every start.
    chosen = {name: getattr(overriding, name) for name in overriding.model_fields_set}
    return _validated(stored | chosen, overriding.folders.config_file)


def _validated(values: dict[str, Any], config_file: Path | None) -> Settings:
    try:
        return Settings(**values)
    except ValidationError as error:
        # The value itself is left out: it may be a secret.
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        variable = (Settings.model_fields[name].alias or f"nl2sql_{name}").upper()
        where = f"`{name}` in {config_file}" if config_file else f"{variable}, or its flag,"
        cause = problem["msg"].removeprefix("Value error, ")
        raise UsageError(f"{where} is not valid. {cause}. Correct or remove it.") from None
    except (OSError, ValueError) as error:
        raise UsageError(
            f"The settings in .env or the environment cannot be read ({error}). "
            "Correct them, and save .env as UTF-8."
        ) from None


def _read_config(path: Path) -> dict[str, Any]:
    try:
        stored = read_toml(path)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} cannot be read ({error}). Correct it, as UTF-8 TOML.") from None
    values = {name.lower().removeprefix("nl2sql_"): value for name, value in stored.items()}
    if str(values.pop("version", CONFIG_VERSION)) != str(CONFIG_VERSION):
        raise UsageError(f"{path} is not in config version {CONFIG_VERSION}. Upgrade nl2sql.")
    known = Settings.model_fields.keys() - {"home"}
    if unknown := sorted(values.keys() - known):
        raise UsageError(
            f"{path} has an unknown setting, `{unknown[0]}`. "
            f"Use one of: {', '.join(sorted(known))}."
        )
    return values
