import json
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql.errors import SourceError
from nl2sql.sources.servers.address import parse_address
from tests.support.langfuse_receiver import langfuse_receiver

COUNT = "SELECT count(*) FROM customers"


@pytest.fixture
def count(cli):
    def count(source):
        ran = cli("sql", COUNT, "-s", source, "--format", "json")
        assert ran.code == 0, ran.err
        return json.loads(ran.out)["rows"][0][0]

    return count


def test_a_server_is_named_by_url_variable_or_connection(shop, count, monkeypatch, home):
    monkeypatch.setenv("SHOP_URL", shop.url)
    Path(".env").write_text(f"STORED_URL={shop.url}\n")
    (home / "config.toml").write_text(f'[connections]\nshop = "{shop.url}"\nvia = "env:SHOP_URL"\n')
    for name in (shop.url, "env:SHOP_URL", "env:STORED_URL", "shop", "via"):
        assert count(name) == 3


def test_the_engines_own_variables_and_files_are_read(shop, count, monkeypatch):
    if shop.engine == "postgres":
        for name in ("host", "port", "user"):
            monkeypatch.setenv(f"PG{name.upper()}", str(getattr(shop, name)))
        monkeypatch.setenv("PGDATABASE", shop.name)
        saved, text = Path.home() / ".pgpass", f"*:{shop.port}:*:{shop.user}:{shop.password}\n"
    else:
        monkeypatch.setenv("MYSQL_HOST", shop.host)
        monkeypatch.setenv("MYSQL_TCP_PORT", str(shop.port))
        saved = Path.home() / ".my.cnf"
        text = f"[client]\nuser={shop.user}\npassword={shop.password}\ndatabase={shop.name}\n"
        text += f"socket={Path.home() / 'of-another-server.sock'}\n"
    saved.write_text(text)
    saved.chmod(0o600)
    assert count(f"{shop.scheme}://") == 3


def test_a_password_works_as_it_is_and_escaped(shop, count):
    password = "p@ss%w&rd:/#é?"
    user = shop.reader(password)
    assert count(shop.url_as(user, password)) == 3
    assert count(shop.url_as(user, quote(password, safe=""))) == 3


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_any_password_is_kept_out_of_the_url_and_of_errors(tail):
    password = f"s3cret{tail}s3cret"
    escaped = parse_address(f"postgresql://me:{quote(password, safe='')}@db/shop")
    assert (escaped.secrets, escaped.url) == ({"password": password}, "postgresql://me:***@db/shop")
    try:
        shown = repr(parse_address(f"postgresql://me:{password}@db/shop"))
    except SourceError as error:
        shown = str(error)
    assert "s3cret" not in shown


def test_tls_options_pass_through(shop, count, cli, outer):
    certificate = outer["NL2SQL_TEST_CERTIFICATE"]
    if shop.engine == "postgres":
        trusting, checking = f"sslmode=verify-full&sslrootcert={certificate}", "sslmode=verify-full"
    else:
        trusting = f"ssl_ca={certificate}&ssl_verify_identity=true"
        checking = "ssl_verify_cert=true"
    assert count(f"{shop.url}?{trusting}") == 3
    assert "Check the TLS options" in cli("schema", "-s", f"{shop.url}?{checking}").err


def test_each_failure_to_connect_has_its_own_message(shop, cli, dead_host):
    dead = dead_host.removeprefix("http://")
    failures = {
        shop.url_as(shop.user, "wr0ng%41"): "refused the user name or the password. Check both. In",
        shop.url.replace(f":{shop.password}", ""): "needs a password",
        f"{shop.url}_gone": f"has no database '{shop.name}_gone'",
        f"{shop.scheme}://me:wr0ng@{dead}/shop": f"Nothing is listening at {dead}",
        f"{shop.url}?password=a&wr0ng=b": "an option, which is not known",
        f"{shop.scheme}://me:wr0ng/shop": "The URL cannot be read",
        "oracle://me:wr0ng@db/shop": "oracle:// sources cannot be opened",
        "host=db password=wr0ng": "Name a server by a URL",
        "env:NOT_SET": "NOT_SET is not set",
    }
    for url, message in failures.items():
        ran = cli("schema", "-s", url)
        assert (ran.code, ran.out) == (2, "")
        assert message in ran.err
        assert "wr0ng" not in ran.err and shop.password not in ran.err


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_a_server_that_never_answers_is_given_up_on(scheme, cli):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ran = cli("schema", "-s", f"{scheme}://me@127.0.0.1:{silent.getsockname()[1]}/shop")
    assert "did not answer within 4 s" in ran.err


def test_a_misplaced_url_is_repeated_without_its_password(cli):
    ran = cli("schema", "postgresql://me:s3cret@db/shop")
    assert ran.code == 2
    assert "me:***@db" in ran.err and "s3cret" not in ran.err


def test_the_password_is_in_no_output_file_or_span(shop, cli, fake_ollama, home, monkeypatch):
    fake_ollama("SELECT nope FROM customers", COUNT)
    with langfuse_receiver() as receiver:
        receiver.use(monkeypatch)
        ran = [
            cli("ask", "How many customers?", "-s", shop.url, "--effort", "fast"),
            cli("trace", "sync"),
            cli("trace", "show", "last", "--format", "json"),
            cli("doctor", "-s", shop.url),
        ]
        sent = repr(vars(receiver))
    assert ran[0].code == 0 and f"{shop.user}:***@" in ran[2].out and shop.name in sent
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert shop.password not in f"{ran}{stored}{sent}"


@pytest.mark.parametrize(
    ("scheme", "module"), [("postgresql", "psycopg"), ("mysql", "pymysql"), ("trino", "trino")]
)
def test_a_missing_driver_gives_the_install_command(scheme, module, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    ran = cli("schema", "-s", f"{scheme}://127.0.0.1:1/shop")
    assert ran.code == 2
    assert f" '{module}" in ran.err.partition("-m pip install")[2]


def test_no_driver_is_imported_until_it_is_needed():
    code = (
        "import sys, nl2sql.cli.main, nl2sql.ui.app, nl2sql.agent.workspace;"
        "print({'psycopg', 'pymysql', 'trino'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_doctor_warns_of_a_role_that_can_write_and_its_remedy_works(shop, cli, count):
    out = cli("doctor", "-s", shop.url).out
    assert "warning  role" in out
    remedy = "\n".join(line for line in out.splitlines() if line.startswith(("CREATE", "GRANT")))
    role = f"reader_of_{shop.name}"
    shop.execute(remedy.replace("nl2sql_reader", role))
    assert count(url := shop.url_as(role, "choose%20one")) == 3
    assert "warning" not in cli("doctor", "-s", url).out
