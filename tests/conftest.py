import gc
import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import anyio
import hypothesis
import pytest

from nl2sql.agent.runs import question_run
from nl2sql.agent.workspace import Workspace
from nl2sql.cli.main import main
from nl2sql.settings import Effort, load_settings
from nl2sql.sources.demo import demo_database
from tests.support.fake_ollama import FakeOllama
from tests.support.loopback import closed_port
from tests.support.scripted import ScriptedModel
from tests.support.servers import SHOP, Database

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

# Read before `home` hides the user's own settings from every test.
OUTER = dict(os.environ)


def pytest_collection_finish():
    gc.freeze()  # Every library is loaded by now, and need not be searched for garbage again.


@pytest.fixture(scope="session")
def demo_file(tmp_path_factory):
    return demo_database(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="session")
def dead_host():
    with closed_port() as address:
        yield address


@pytest.fixture(autouse=True)
def few_collections():
    """Collect garbage seldom. This is set for each test, since the app sets its own pace."""
    gc.set_threshold(100_000, 10, 10)


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch, home):
    """Trust no authority, since loading them all takes most of the time of a new HTTP client."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(home))


@pytest.fixture
def may_download(no_certificates, monkeypatch):
    """Trust the usual authorities again, for a test that downloads a model."""
    monkeypatch.delenv("SSL_CERT_DIR")
    for name in OUTER.keys() & {"SSL_CERT_FILE", "SSL_CERT_DIR"}:
        monkeypatch.setenv(name, OUTER[name])


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, demo_file, dead_host):
    """An empty home and working folder, with no way to a server that the test did not set up."""
    for name in list(os.environ):
        if (
            name.startswith(
                ("NL2SQL_", "OLLAMA_", "OPENAI_", "LANGFUSE_", "PG", "MYSQL_", "TRINO_")
            )
            or name == "NO_COLOR"
        ):
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    (folder / "cache").mkdir()
    (folder / "cache" / demo_file.name).hardlink_to(demo_file)
    monkeypatch.setenv("NL2SQL_HOME", str(folder))
    monkeypatch.setenv("OLLAMA_HOST", dead_host)
    monkeypatch.setenv("NL2SQL_EMBEDDING_MODEL", "none")
    # Scripted replies are on the real tables, except in the tests that turn this on.
    monkeypatch.setenv("NL2SQL_FLAT_VIEW", "false")
    monkeypatch.setenv("NL2SQL_WARM_UP", "false")  # It would use up a scripted reply.
    monkeypatch.setattr("nl2sql.models.ollama_server.DEFAULT_HOST", dead_host)
    monkeypatch.chdir(tmp_path_factory.mktemp("work"))
    return folder


@pytest.fixture(scope="session")
def public_data():
    if "NL2SQL_BENCH_DATA" not in OUTER:
        pytest.skip("Set NL2SQL_BENCH_DATA to the folder of public data sets.")
    return Path(OUTER["NL2SQL_BENCH_DATA"])


@pytest.fixture(scope="session")
def lacking():
    """Skip a test whose real server or model is missing, except in CI, where that is a failure."""
    return pytest.fail if OUTER.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def ollama_host(lacking):
    if "NL2SQL_TEST_OLLAMA_HOST" not in OUTER:
        lacking("No Ollama: set NL2SQL_TEST_OLLAMA_HOST, as docs/development.md describes.")
    return OUTER["NL2SQL_TEST_OLLAMA_HOST"]


@pytest.fixture(scope="session")
def new_database(lacking):
    """Make a database on the real PostgreSQL, MySQL or MariaDB."""

    def make(engine, script=SHOP):
        if (url := OUTER.get(f"NL2SQL_TEST_{engine.upper()}_URL")) is None:
            lacking(f"No {engine} server: run `make test-servers`.")
        return Database(url, script)

    return make


@pytest.fixture(scope="session", params=["postgres", "mysql"])
def shop(request, new_database):
    """On each server, with a table of 300,000 rows. Tests leave its tables as they are."""
    database = new_database(request.param)
    database.execute(
        "CREATE TABLE events (id int PRIMARY KEY, kind varchar(20), customer_id int);"
        "INSERT INTO events SELECT n, CASE WHEN n = 299999 THEN 'rare' WHEN n % 2 = 0 THEN 'view' "
        f"ELSE 'click' END, n % 3 + 1 FROM {database.numbers(300_000)};"
        f"ANALYZE {'TABLE' * (request.param == 'mysql')} events"
    )
    return database


@pytest.fixture(scope="session")
def outer():
    return OUTER


@dataclass
class Ran:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command in this process. Not for use inside an event loop."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Ran(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def scripted_run():
    """A run on the demo database, not yet started, with the model that it will talk to."""

    async def make(*replies, effort="fast", question="How many stores?", abilities=None, **flags):
        model = ScriptedModel(*replies, **(abilities or {}))
        workspace = await Workspace.open([], load_settings(**flags))
        return question_run(workspace, question, model.models, Effort(effort)), model

    return make


@pytest.fixture
def fake_ollama(monkeypatch):
    """Start a scripted server, and point OLLAMA_HOST at it."""
    with ExitStack() as servers:

        def start(*replies, **facts):
            server = servers.enter_context(FakeOllama(*replies, **facts).running())
            monkeypatch.setenv("OLLAMA_HOST", server.address)
            return server

        yield start


@pytest.fixture
def slow_to_connect(monkeypatch):
    """Make each connection outlast the limit for a host elsewhere, as a busy machine can."""
    connect = anyio.connect_tcp

    async def delayed(*arguments, **options):
        await anyio.sleep(0.05)
        return await connect(*arguments, **options)

    monkeypatch.setattr("nl2sql.models.address._CONNECT_SECONDS", 0.001)
    monkeypatch.setattr(anyio, "connect_tcp", delayed)
