"""Run a command beside throwaway database servers on loopback.

    python scripts/with_servers.py postgres mariadb -- make test
    python scripts/with_servers.py postgres shop.sql -- nl2sql env:NL2SQL_TEST_POSTGRES_URL

The servers are `postgres`, `mariadb` or `mysql`, and `trino` or `trino-cluster` (a coordinator and
a worker). The command finds each in NL2SQL_TEST_POSTGRES_URL, NL2SQL_TEST_MYSQL_URL or
NL2SQL_TEST_TRINO_URL, and their certificate in NL2SQL_TEST_CERTIFICATE. A .sql file is loaded into
PostgreSQL. The servers and their data are gone when the command ends.
"""

import getpass
import hashlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

PASSWORD = secrets.token_hex(12)
# PostgreSQL will not run as root.
OWNER = "nobody" if os.geteuid() == 0 else None


class Servers(ExitStack):
    """This starts servers in a temporary folder, and stops them all on the way out."""

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="nl2sql-")))
        self.key, self.certificate = self.folder / "key.pem", self.folder / "certificate.pem"
        self._log = self.enter_context((self.folder / "log").open("w+"))
        self._started: list[subprocess.Popen[bytes]] = []
        if OWNER:
            shutil.chown(self.folder, OWNER)
        self.run(
            f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout {self.key} "
            f"-addext subjectAltName=IP:127.0.0.1 -out {self.certificate}"
        )

    def run(self, command: str, user: str | None = OWNER) -> None:
        if self._spawn(command, user).wait():
            self._fail(command)

    def start(self, command: str, user: str | None = OWNER, stop: int = signal.SIGKILL) -> None:
        self._started.append(server := self._spawn(command, user))
        self.callback(server.wait)
        self.callback(server.send_signal, stop)

    def wait_until(self, is_ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + 600
        while time.monotonic() < deadline and all(s.poll() is None for s in self._started):
            with suppress(FileNotFoundError):
                if is_ready():
                    return
            time.sleep(0.5)
        self._fail("A server")

    def _spawn(self, command: str, user: str | None) -> "subprocess.Popen[bytes]":
        name, *arguments = command.split()
        return subprocess.Popen(
            [program(name), *arguments],
            cwd=self.folder,
            user=user,
            stdout=self._log,
            stderr=self._log,
        )

    def _fail(self, what: str) -> None:
        sys.exit(f"{what} failed:\n{(self.folder / 'log').read_text()[-4000:]}")


def program(name: str) -> Path:
    debian = [*sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin"))), "/usr/sbin"]
    if not (found := shutil.which(name, path=":".join([os.environ["PATH"], *debian]))):
        sys.exit(f"{name} is not installed. See docs/development.md.")
    return Path(found)


def free_port() -> int:
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        return int(holder.getsockname()[1])


def postgres(servers: Servers) -> str:
    port = free_port()
    (servers.folder / "password").write_text(PASSWORD)
    servers.run("initdb -N -E UTF8 --no-locale -U postgres -A scram-sha-256 --pwfile password pg")
    servers.start(
        f"postgres -D pg -h 127.0.0.1 -p {port} -k {servers.folder} -F -l "
        f"-c ssl_cert_file={servers.certificate} -c ssl_key_file={servers.key} -c autovacuum=off",
        stop=signal.SIGQUIT,
    )
    servers.wait_until(lambda: "ready" in (servers.folder / "pg/postmaster.pid").read_text())
    return f"postgresql://postgres:{PASSWORD}@127.0.0.1:{port}/postgres"


def load(url: str, dump: Path) -> None:
    import psycopg

    with psycopg.connect(url, autocommit=True) as db:
        db.execute(dump.read_bytes())
        db.execute("ANALYZE")


def mariadb(servers: Servers) -> str:
    port, folder = free_port(), servers.folder
    (folder / "users.sql").write_text(f"GRANT ALL ON *.* TO admin IDENTIFIED BY '{PASSWORD}'"
                                      " WITH GRANT OPTION;\n")  # fmt: skip
    base = program("mariadbd").parents[1]
    shared = f"--no-defaults --basedir={base} --datadir={folder}/mysql --innodb-flush-method=nosync"
    servers.run(f"mariadb-install-db {shared} --skip-test-db")
    servers.start(
        f"mariadbd {shared} --bind-address=127.0.0.1 --port={port} --socket={folder}/mysql.sock "
        f"--init-file={folder}/users.sql --skip-name-resolve --character-set-server=utf8mb4 "
        f"--ssl-cert={servers.certificate} --ssl-key={servers.key} "
        "--userstat"  # counts the rows read from each table
    )
    servers.wait_until(lambda: "mariadbd: ready for connections" in (folder / "log").read_text())
    return f"mysql://admin:{PASSWORD}@127.0.0.1:{port}/"


def mysql(servers: Servers) -> str:
    """Start the MySQL that MYSQLD names, as this user, in whose own folder it may be."""
    if not (mysqld := os.environ.get("MYSQLD")):  # On Debian, `mysqld` is MariaDB.
        sys.exit("Set MYSQLD to the path of MySQL's mysqld, as `make test-mysql` does.")
    port, folder = free_port(), servers.folder
    (folder / "users.sql").write_text(
        f"CREATE USER admin IDENTIFIED BY '{PASSWORD}';\n"
        "GRANT ALL ON *.* TO admin WITH GRANT OPTION;\n"
    )
    shared = (
        f"--no-defaults --user={getpass.getuser()} --datadir={folder}/mysql "
        "--innodb-flush-method=nosync --innodb-doublewrite=OFF --skip-log-bin"
    )
    servers.run(f"{mysqld} {shared} --initialize-insecure", user=None)
    servers.start(
        f"{mysqld} {shared} --bind-address=127.0.0.1 --port={port} --socket={folder}/mysql.sock "
        f"--mysqlx=OFF --init-file={folder}/users.sql --skip-name-resolve --secure-file-priv= "
        f"--ssl-cert={servers.certificate} --ssl-key={servers.key}",
        user=None,
    )
    servers.wait_until(lambda: "mysqld: ready for connections" in (folder / "log").read_text())
    return f"mysql://admin:{PASSWORD}@127.0.0.1:{port}/"


def trino(servers: Servers, workers: int = 0) -> str:
    """Start Trino. With workers, the coordinator runs no part of a query itself."""
    folder, port, tls_port = servers.folder, free_port(), free_port()
    launcher = program("trino-server")
    (folder / "plugins").mkdir()
    for plugin in ("tpch", "memory", "password-authenticators"):
        installed = launcher.parents[1] / "opt/trino-server/plugin" / plugin
        (folder / "plugins" / plugin).symlink_to(installed)
    (folder / "both.pem").write_text(servers.key.read_text() + servers.certificate.read_text())
    hashed = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), b"salt", 1000).hex()
    (folder / "passwords").write_text(f"admin:1000:{b'salt'.hex()}:{hashed}\n")
    shared = (
        f"discovery.uri=http://127.0.0.1:{port} plugin.dir={folder}/plugins "
        f"internal-communication.shared-secret={PASSWORD}"
    )
    coordinator = (
        f"coordinator=true node-scheduler.include-coordinator={not workers} "
        f"http-server.http.port={port} http-server.https.port={tls_port} "
        f"http-server.https.enabled=true http-server.https.keystore.path={folder}/both.pem "
        "http-server.authentication.type=PASSWORD "
        "http-server.authentication.allow-insecure-over-http=true"
    )
    others = [f"coordinator=false http-server.http.port={free_port()}" for _ in range(workers)]
    for number, own in enumerate([coordinator, *others]):
        files = {
            "config.properties": f"{shared} {own}",
            "node.properties": f"node.environment=test node.id=node{number} "
            "node.bind-ip=127.0.0.1 node.internal-address=127.0.0.1",
            "jvm.config": "-Xmx1G -XX:+UseG1GC -XX:TieredStopAtLevel=1",
            "password-authenticator.properties": "password-authenticator.name=file "
            f"file.password-file={folder}/passwords",
            "catalog/tpch.properties": "connector.name=tpch",
            "catalog/memory.properties": "connector.name=memory",
        }
        node = folder / f"trino{number}"
        (node / "etc/catalog").mkdir(parents=True)
        for name, lines in files.items():
            (node / "etc" / name).write_text("\n".join(lines.split()))
        servers.start(f"sh {launcher} run --etc-dir {node}/etc --data-dir {node}", user=None)
    servers.wait_until(lambda: (folder / "log").read_text().count("SERVER STARTED") > workers)
    return f"trino://admin:{PASSWORD}@127.0.0.1:{tls_port}/tpch/tiny?verify={servers.certificate}"


# Each server has the variable that gets its URL, and the function that starts it.
STARTERS: dict[str, tuple[str, Callable[[Servers], str]]] = {
    "postgres": ("NL2SQL_TEST_POSTGRES_URL", postgres),
    "mariadb": ("NL2SQL_TEST_MYSQL_URL", mariadb),
    "mysql": ("NL2SQL_TEST_MYSQL_URL", mysql),
    "trino": ("NL2SQL_TEST_TRINO_URL", trino),
    "trino-cluster": ("NL2SQL_TEST_TRINO_URL", partial(trino, workers=1)),
}


def main() -> None:
    words = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else []
    names = [word for word in words if not word.endswith(".sql")]
    dumps = [Path(word) for word in words if word.endswith(".sql")]
    if not names or set(names) - set(STARTERS) or (dumps and "postgres" not in names):
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Servers() as servers:
        found = {"NL2SQL_TEST_CERTIFICATE": str(servers.certificate)}
        for variable, start in map(STARTERS.__getitem__, names):
            found[variable] = start(servers)
        for dump in dumps:
            load(found["NL2SQL_TEST_POSTGRES_URL"], dump)
        sys.exit(subprocess.call(sys.argv[len(words) + 2 :], env=os.environ | found))


if __name__ == "__main__":
    main()
