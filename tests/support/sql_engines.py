"""Real SQL engines behind one interface: load typed columns into a table, and run a query."""

import math
import os
import socket
import sqlite3
import sys
from datetime import UTC, date, datetime, timedelta
from urllib.parse import urlsplit

import pyarrow as pa
import pytest
from export_cases import absent, need_module, need_program

#: Neither UTC nor a fitted zone, and with summer time, so a query that depends on it goes wrong.
SESSION_ZONE = "America/New_York"


def arrow_table(case):
    """A case's rows, with their positions in the column "id"."""
    columns = {"id": pa.array(range(len(case.rows)))}
    for name, values in case.columns.items():
        sample = max((v for v in values if v is not None), key=lambda v: isinstance(v, datetime))
        if isinstance(sample, datetime):  # a level at midnight may be given as a date
            values = [datetime(v.year, v.month, v.day) if type(v) is date else v for v in values]
        columns[name] = pa.array(values, pa.float32() if name in case.float32 else None)
    return pa.table(columns)


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _ticked(name):
    return "`" + name.replace("`", "``") + "`"


def _rows(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


class Engine:
    def run(self, query):
        """The names of the columns, and the rows."""
        cursor = self.connection.cursor()
        cursor.execute(query)
        if not cursor.description:
            return [], []
        return [column[0] for column in cursor.description], list(map(tuple, cursor.fetchall()))

    def close(self):
        self.connection.close()


class SQLite(Engine):
    dialect = "sqlite"
    #: Copies data.x to blind.x, which ignores case.
    make_blind = (
        "CREATE TABLE blind (x TEXT COLLATE NOCASE)",
        "INSERT INTO blind SELECT x FROM data",
    )

    def __init__(self, folder):
        self.connection = sqlite3.connect(":memory:")

    def load(self, table, name="data"):
        self.run(f"DROP TABLE IF EXISTS {_quoted(name)}")
        self.run(f"CREATE TABLE {_quoted(name)} ({', '.join(map(_quoted, table.column_names))})")
        insert = f"INSERT INTO {_quoted(name)} VALUES ({', '.join('?' * table.num_columns)})"
        self.connection.executemany(insert, [list(map(self._stored, r)) for r in _rows(table)])

    @staticmethod
    def _stored(value):
        if isinstance(value, timedelta):
            return value // timedelta(microseconds=1)
        return str(value) if isinstance(value, date) else value


class DuckDB(Engine):
    dialect = "duckdb"
    make_blind = SQLite.make_blind

    def __init__(self, folder):
        config = {"threads": 1, "autoinstall_known_extensions": False}
        self.connection = need_module("duckdb").connect(config=config)
        self.run(f"SET GLOBAL TimeZone = '{SESSION_ZONE}'")

    def load(self, table, name="data"):
        self.connection.register("source", table)
        self.connection.execute(f"CREATE OR REPLACE TABLE {_quoted(name)} AS FROM source")


class PostgreSQL(Engine):
    dialect = "postgresql"
    make_blind = (
        "CREATE COLLATION pg_temp.nocase "
        "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
        "CREATE TABLE blind AS SELECT x COLLATE pg_temp.nocase AS x FROM data",
    )
    _TYPES = (
        ("float", "real"),
        ("double", "float8"),
        ("int", "bigint"),
        ("bool", "boolean"),
        ("string", "text"),
        ("date", "date"),
        ("timestamp[us]", "timestamp"),
        ("timestamp", "timestamptz"),
        ("duration", "interval"),
    )

    def __init__(self, folder):
        address = os.environ.get("CART_CORE_POSTGRES") or absent("A server at CART_CORE_POSTGRES")
        url = urlsplit(address)
        self.connection = need_module("pg8000.dbapi").connect(
            url.username, url.hostname, url.path[1:], url.port or 5432, url.password
        )
        self.connection.autocommit = True
        # All that the tests create is temporary, and only that can be seen or dropped.
        self.run(f"SET search_path = pg_temp; SET TIME ZONE '{SESSION_ZONE}'")

    def load(self, table, name="data"):
        columns = [f"{_quoted(field.name)} {self._type(field.type)}" for field in table.schema]
        self.run(f"DROP TABLE IF EXISTS {_quoted(name)}")
        self.run(f"CREATE TABLE {_quoted(name)} ({', '.join(columns)})")
        lines = (",".join(map(self._field, row)) + "\n" for row in _rows(table))
        self.connection.cursor().execute(f"COPY {_quoted(name)} FROM STDIN CSV", stream=lines)

    def _type(self, arrow_type):
        return next(name for start, name in self._TYPES if str(arrow_type).startswith(start))

    @staticmethod
    def _field(value):
        if isinstance(value, timedelta):
            return f"{value.days} days {value.seconds:+}.{value.microseconds:06} seconds"
        return "" if value is None else _quoted(str(value))


class MySQL(Engine):
    dialect = "mysql"
    make_blind = ("CREATE TEMPORARY TABLE blind AS SELECT x FROM data",)
    _TYPES = (
        ("float", "FLOAT"),
        ("double", "DOUBLE"),
        ("int", "BIGINT"),
        ("bool", "BOOLEAN"),
        ("string", "TEXT"),
        ("date", "DATE"),
        ("timestamp[us]", "DATETIME(6)"),
        ("timestamp", "TIMESTAMP(6)"),
        ("duration", "BIGINT"),
    )
    _type = PostgreSQL._type

    def __init__(self, folder):
        # Debian has no MySQL, so unlike the other engines, CI does not insist on it.
        url = urlsplit(os.environ.get("CART_CORE_MYSQL") or pytest.skip("No CART_CORE_MYSQL"))
        self.connection = need_module("pymysql").connect(
            host=url.hostname,
            port=url.port or 3306,
            user=url.username,
            password=url.password or "",
            database=url.path[1:],
            autocommit=True,
        )
        self.run(f"SET time_zone = '{SESSION_ZONE}'")

    def load(self, table, name="data"):
        if any(field.name.endswith(" ") or max(field.name) > "\uffff" for field in table.schema):
            pytest.skip("No table in MySQL has such a column")
        columns = [f"{_ticked(field.name)} {self._type(field.type)}" for field in table.schema]
        self.run(f"DROP TEMPORARY TABLE IF EXISTS {_ticked(name)}")
        self.run(f"CREATE TEMPORARY TABLE {_ticked(name)} ({', '.join(columns)})")
        rows = [self.connection.escape(tuple(map(self._stored, row))) for row in _rows(table)]
        self.run(f"INSERT INTO {_ticked(name)} VALUES {', '.join(rows)}")

    @staticmethod
    def _stored(value):
        if isinstance(value, float) and not math.isfinite(value):
            return None
        return SQLite._stored(value)


class Spark(Engine):
    dialect = "spark"
    make_blind = ("CREATE TEMPORARY VIEW blind AS SELECT x COLLATE UTF8_LCASE AS x FROM data",)

    def __init__(self, folder, more_settings=None):
        need_program("java")
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.session.timeZone": SESSION_ZONE,
            # The default codec loads a native library, and may pick that of another C library.
            "spark.sql.parquet.compression.codec": "none",
            "spark.sql.warehouse.dir": str(folder),
            # Else the optimizer scores a small table itself, and generates no code.
            "spark.sql.execution.arrow.localRelationThreshold": "0",
            **(more_settings or {}),
        }
        builder = need_module("pyspark.sql").SparkSession.builder
        self.session = builder.master("local[1]").config(map=settings).getOrCreate()

    def load(self, table, name="data"):
        from pyspark.sql.pandas.types import from_arrow_schema

        in_utc = [
            f.with_type(pa.timestamp("us", UTC)) if getattr(f.type, "tz", None) else f
            for f in table.schema
        ]
        table = table.cast(pa.schema(in_utc))
        schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
        frame = self.session.createDataFrame(table, schema)
        frame.createOrReplaceTempView(_ticked(name))

    def run(self, query):
        frame = self.session.sql(query)
        return frame.columns, list(map(tuple, frame.collect()))

    def close(self):
        self.session.stop()


class SparkConnect(Spark):
    """A client of a server in the local session. PySpark's own local one listens everywhere."""

    def __init__(self, folder):
        need_module("grpc")
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        server = {
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": str(port),
        }
        super().__init__(folder, server)
        self._server = self.session
        builder = need_module("pyspark.sql.connect.session").SparkSession.builder
        self.session = builder.remote(f"sc://127.0.0.1:{port}").create()
        os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"

    def close(self):
        self.session.stop()
        del os.environ["SPARK_CONNECT_MODE_ENABLED"]
        self._server.stop()
