"""The real database servers that scripts/with_servers.py starts, as their administrator."""

import uuid
from contextlib import closing
from urllib.parse import quote, urlsplit

from nl2sql.settings import load_settings
from nl2sql.sources.open.opener import open_source

SHOP = """
    CREATE TABLE customers (id int PRIMARY KEY, name varchar(40), city varchar(40));
    INSERT INTO customers VALUES (1, 'Ada', 'Lyon'), (2, 'Bo', 'Oslo'), (3, 'Cy', 'Lyon');
    CREATE TABLE orders (
        id int PRIMARY KEY, customer_id int, total decimal(8, 2), placed date,
        FOREIGN KEY (customer_id) REFERENCES customers (id)
    );
    INSERT INTO orders VALUES
        (1, 1, 10.50, '2024-01-05'), (2, 1, 4.25, '2024-02-01'), (3, 2, 99.00, '2024-03-09');
"""


def unique(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:10]}"


class Database:
    """A new one, on PostgreSQL, MySQL or MariaDB."""

    def __init__(self, server_url, script=""):
        parts = urlsplit(server_url)
        self.engine = "postgres" if parts.scheme == "postgresql" else "mysql"
        self.scheme, self.host, self.port = parts.scheme, parts.hostname, parts.port
        self.user, self.password = parts.username, parts.password
        self.name = parts.path.strip("/")
        self.execute(f"CREATE DATABASE {(name := unique('shop'))}")
        self.name = name
        if script:
            self.execute(script)

    @property
    def url(self):
        return self.url_as(self.user, self.password)

    def url_as(self, user, password):
        return f"{self.scheme}://{user}:{password}@{self.host}:{self.port}/{quote(self.name)}"

    def admin(self):
        login = {"host": self.host, "port": self.port, "user": self.user, "autocommit": True}
        if self.engine == "postgres":
            import psycopg

            return psycopg.connect(dbname=self.name, password=self.password, **login)
        import pymysql

        several = pymysql.constants.CLIENT.MULTI_STATEMENTS
        login |= {"password": self.password, "ssl_disabled": True, "client_flag": several}
        return pymysql.connect(database=self.name or None, **login)

    def execute(self, script):
        """The rows of its last statement."""
        with closing(self.admin()) as db, db.cursor() as cursor:
            cursor.execute(script)
            while True:
                rows = [list(row) for row in cursor.fetchall()] if cursor.description else []
                if not cursor.nextset():
                    return rows

    def reader(self, password="reading", of=("customers", "orders")):
        """The name of a new role that may only read."""
        name, secret = unique("reader"), "'" + password.replace("'", "''") + "'"
        login = "PASSWORD" if self.engine == "postgres" else "IDENTIFIED BY"
        grants = "".join(f"GRANT SELECT ON {table} TO {name};" for table in of)
        self.execute(f"CREATE USER {name} {login} {secret}; {grants}")
        return name

    def guests(self):
        """Each other session on this database: its id, and whether it is in a query."""
        return self.execute(
            "SELECT pid, state <> 'idle' FROM pg_stat_activity WHERE datname = current_database() "
            "AND pid <> pg_backend_pid() AND backend_type = 'client backend'"
            if self.engine == "postgres"
            else "SELECT id, command = 'Query' FROM information_schema.processlist "
            "WHERE db = database() AND id <> connection_id()"
        )

    def numbers(self, count):
        """What to select from, for the column n from 1 to `count`."""
        if self.engine == "postgres":
            return f"generate_series(1, {count}) AS numbers(n)"
        digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
        places = range(len(str(count - 1)))
        n = " + ".join(f"p{place}.d * {10**place}" for place in places)
        every = ", ".join(f"({digits}) p{place}" for place in places)
        return f"(SELECT 1 + {n} AS n FROM {every} ORDER BY 1 LIMIT {count}) AS numbers"

    def open(self, *others, **flags):
        return open_source([self.url, *others], load_settings(**flags))


def rows(source, sql):
    with source.connect() as connection:
        return connection.run(sql).rows
