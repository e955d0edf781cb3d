"""How each SQL engine spells names, constants and conversions, and what it can hold."""

import math
import re
import sys
from collections.abc import Sequence
from typing import ClassVar

from ..._table.time import DAY
from .decimals import ALL_DIGITS, plain_decimal, sqlite_decimal


class Dialect:
    """Standard SQL. In each template, ``{0}`` is a column."""

    title: ClassVar[str]

    #: To a double, with NaN as NULL.
    number = "NULLIF(CAST({0} AS DOUBLE), CAST('NaN' AS DOUBLE))"
    boolean = number
    #: To the text that a driver returns; from that to the same without the spaces around it; and
    #: from either to text that compares exactly, whatever the column's collation.
    text: str
    trimmed = "TRIM({0})"
    exact = "{0}"
    #: Up to so many levels are looked for before a label is trimmed.
    few_levels = 32
    #: Whether a value is text. None if the engine cannot say.
    is_text: str | None = None
    #: For each conversion of times that takes no ISO text, the type to cast that to first.
    time_types: ClassVar[dict[str, str]] = {}
    #: To microseconds, since 1970 for the instants.
    date: str
    datetime: str
    zoned: str
    duration = "{0}"
    to_double = "CAST({0} AS DOUBLE)"

    #: Ends a subquery whose expressions the planner would otherwise copy to each of their uses.
    fence = ""
    #: A sum from the step before, as the first term of the next.
    running_sum = "{0}"
    quotes = ('"', '"')
    truth = ("FALSE", "TRUE")
    #: None if the engine has no such value.
    infinity: str | None = "CAST('Infinity' AS DOUBLE)"
    allows_empty_name = False
    #: It reads a bare 0.1 as a decimal, and gives the nearest double for one of so many digits.
    exact_digits = 0

    max_nesting = 32
    max_columns = math.inf
    max_alias_bytes = math.inf
    max_query_bytes = math.inf
    #: Names and constants in one SELECT.
    max_terms = math.inf
    #: Ends the advice on a model that is too large.
    other_remedy = ""

    def name(self, text: str) -> str:
        start, end = self.quotes
        return start + self._checked(text).replace(end, end * 2) + end

    def column(self, table: str, name: str) -> str:
        # Unqualified, SQLite would take an unknown name for a string.
        return f"{table}.{self.name(name)}"

    def fold(self, name: str) -> str:
        """What is left of a quoted name when the engine compares it with another."""
        return name.lower()

    def allows_alias(self, text: str) -> bool:
        return len(text.encode(errors="replace")) <= self.max_alias_bytes

    def string(self, text: str) -> str:
        return "'" + self._checked(text).replace("'", "''") + "'"

    def level(self, text: str) -> str:
        """A constant to compare with a column that went through `exact`."""
        return self.string(text)

    def double(self, value: float) -> str:
        if math.isfinite(value):
            return self._finite(value)
        if self.infinity is None:
            raise self.refusal("it has no infinite numbers, and the model needs one")
        return self.infinity if value > 0 else f"(-{self.infinity})"

    def number_constant(self, value: float) -> str:
        """As `double`, for a place where the engine converts to a double: plain, if it can be."""
        return plain_decimal(value, self.exact_digits) or self.double(value)

    def greatest(self, columns: Sequence[str]) -> str:
        """The largest of two or more."""
        return f"GREATEST({', '.join(columns)})"

    def computed(self, expression: str, n_branches: int) -> str:
        """An expression that the engine can prepare, in a SELECT with so many WHENs in all."""
        return expression

    def refusal(self, reason: str) -> ValueError:
        return ValueError(f"This model cannot be written for {self.title}: {reason}.")

    def _finite(self, value: float) -> str:
        # Without an exponent, it would be a decimal.
        text = repr(value)
        return text if "e" in text else f"{text}e0"

    def _checked(self, text: str) -> str:
        if re.search("[\0\ud800-\udfff]", text):
            raise self.refusal(f"{text!r} holds a NUL or a lone surrogate, which a query cannot")
        return text


class SQLite(Dialect):
    title = "SQLite"
    to_double = "CAST({0} AS REAL)"
    # Any column may hold text, and a cast would make 0 of an empty one or of "NA".
    number = "CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL) END"
    boolean = f"CASE lower(trim({{0}})) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {number} END"
    text = "CAST({0} AS TEXT)"
    exact = "{0} COLLATE BINARY"
    is_text = "typeof({0}) = 'text'"
    date = "strftime('%s', substr({0}, 1, 10)) * 1000000"
    # strftime rounds to milliseconds, so the fraction is cut out and added apart.
    datetime = zoned = (
        "strftime('%s', substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789')) * 1000000"
        " + CASE substr({0}, 20, 1) WHEN '.'"
        " THEN round(CAST(substr({0}, 20) AS REAL) * 1000000000) / 1000 ELSE 0 END"
    )
    # Microseconds, or text such as -25:30:00.5, of which a cast would leave the hours.
    duration = (
        "CASE WHEN instr({0}, ':') THEN round(1000000 * (abs(CAST({0} AS INTEGER)) * 3600"
        " + CAST(substr({0}, instr({0}, ':') + 1) AS INTEGER) * 60"
        " + CAST(substr({0}, instr({0}, ':') + 4) AS REAL)))"
        f" * CASE WHEN instr({{0}}, '-') THEN -1 ELSE 1 END ELSE {number} END"
    )
    fence = "LIMIT -1 OFFSET 0"
    truth = ("0", "1")
    infinity = "9e999"
    allows_empty_name = True
    # Older parsers have a stack of 100 entries, shared with the subqueries around the CASE.
    max_nesting = 10
    max_columns = 2_000
    max_query_bytes = 10**9

    def greatest(self, columns: Sequence[str]) -> str:
        # A function takes at most 127 arguments, and with one, max would be an aggregate.
        while len(columns) > 1:
            groups = [columns[i : i + 100] for i in range(0, len(columns), 100)]
            columns = [f"max({', '.join(g)})" if len(g) > 1 else g[0] for g in groups]
        return columns[0]

    def number_constant(self, value: float) -> str:
        return self.double(value).removesuffix(".0")

    def _finite(self, value: float) -> str:
        # Some versions misread decimals by an ulp, but arithmetic on integers is exact.
        if text := sqlite_decimal(value):
            return text
        mantissa, _, power = repr(value).partition("e")
        units, _, decimals = mantissa.partition(".")
        digits, places = int(units + decimals), len(decimals) - int(power or 0)
        if abs(digits) < 10**15 and 0 < places <= 15:
            return f"({digits} / {10**places}.0)"
        fraction, exponent = math.frexp(value)
        whole, rest = divmod(abs(exponent - 53), 62)
        operator = " * " if exponent > 53 else " / "
        factors = [f"{int(fraction * 2**53)} * 1.0", *[str(2**62)] * whole, str(2**rest)]
        return f"({operator.join(factors)})"


class DuckDB(Dialect):
    title = "DuckDB"
    text = "CAST({0} AS VARCHAR)"
    # By default, other kinds of space go too. It is slow, so it is kept for padded text.
    trimmed = "CASE WHEN {0} LIKE ' %' OR {0} LIKE '% ' THEN TRIM({0}, ' ') ELSE {0} END"
    few_levels = 0
    exact_digits = 15
    exact = '{0} COLLATE "binary"'
    is_text = "typeof({0}) LIKE 'VARCHAR%'"
    time_types: ClassVar = {"datetime": "TIMESTAMP", "zoned": "TIMESTAMPTZ"}
    date = "epoch_us(CAST({0} AS DATE))"
    datetime = zoned = duration = "epoch_us({0})"


class PostgreSQL(Dialect):
    title = "PostgreSQL"
    number = "NULLIF(CAST({0} AS float8), 'NaN')"
    boolean = "CAST({0} AS integer)"
    # A cast would strip the padding of a char(n).
    text = "CASE WHEN {0} IS NOT NULL THEN concat({0}) END"
    exact = '{0} COLLATE "C"'
    is_text = "pg_typeof({0}) IN ('text', 'varchar', 'bpchar')"
    time_types: ClassVar = {"datetime": "timestamp", "zoned": "timestamptz"}
    date = "EXTRACT(EPOCH FROM CAST({0} AS date)) * 1000000"
    datetime = zoned = duration = "EXTRACT(EPOCH FROM {0}) * 1000000"
    to_double = "CAST({0} AS float8)"
    fence = "OFFSET 0"
    exact_digits = ALL_DIGITS
    infinity = "'Infinity'::float8"
    max_columns = 1_600
    max_alias_bytes = 63

    def fold(self, name: str) -> str:
        return name.encode(errors="replace")[: self.max_alias_bytes].decode(errors="ignore")

    def string(self, text: str) -> str:
        # The E form means the same whatever standard_conforming_strings says.
        plain = super().string(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    def _finite(self, value: float) -> str:
        return f"'{value!r}'::float8"


class Spark(Dialect):
    title = "Spark"
    text = "CAST({0} AS STRING)"
    is_text = "typeof({0}) LIKE 'string%'"
    time_types: ClassVar = {"zoned": "TIMESTAMP"}
    date = f"unix_date(CAST({{0}} AS DATE)) * {DAY}"
    zoned = "unix_micros({0})"
    duration = "CAST(CAST({0} AS INTERVAL SECOND) AS DECIMAL(20, 6)) * 1000000"
    # timestampdiff would move a time that the session's zone skips.
    datetime = duration.format("CAST({0} AS TIMESTAMP_NTZ) - TIMESTAMP_NTZ '1970-01-01 00:00:00'")
    quotes = ("`", "`")
    # Spark inlines a column that is read only once, and one long sum would overflow its stack.
    running_sum = "GREATEST({0}, {0})"
    exact_digits = 15
    # With its default heap, a query of 1.5 MB ran, and one of 4 MB ended the JVM.
    max_query_bytes = 1_500_000
    other_remedy = "; or score the DataFrame with cart_core.spark"

    def computed(self, expression: str, n_branches: int) -> str:
        # Spark compiles a query to one Java method, in memory that grows with the square of its
        # size. What lies inside map_zip_with is interpreted instead.
        if n_branches <= 100 or "WHEN" not in expression:
            return expression
        return f"map_zip_with(map(0, 0), map(0, 0), (_key, _a, _b) -> {expression})[0]"

    # Spark replaces ${variable} before it parses, even inside quotes.
    def name(self, text: str) -> str:
        if not self.allows_alias(text):
            raise self.refusal(f"it would take part of the name {text!r} for a variable")
        return super().name(text)

    def column(self, table: str, name: str) -> str:
        reference = f"{table}.{super().name(name)}"
        return reference if self.allows_alias(name) else f"IDENTIFIER({self.string(reference)})"

    def allows_alias(self, text: str) -> bool:
        return "${" not in text

    def string(self, text: str) -> str:
        return "'" + _escaped(self._checked(text), "'").replace("${", "\\u0024{") + "'"


class MySQL(Dialect):
    title = "MySQL"
    number = boolean = Dialect.to_double
    text = "CONVERT({0} USING utf8mb4)"
    # The only utf8mb4 collation that is binary and also counts trailing spaces.
    exact = "{0} COLLATE utf8mb4_0900_bin"
    is_text = "CHARSET({0}) <> 'binary'"
    date = f"DATEDIFF({{0}}, '1970-01-01') * {DAY}"
    datetime = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', {0})"
    # Only UNIX_TIMESTAMP is right in an hour that the clocks repeat, but before 1970 it gives 0.
    zoned = (
        "COALESCE(NULLIF(UNIX_TIMESTAMP({0}), 0) * 1000000,"
        " TIMESTAMPDIFF(MICROSECOND, FROM_UNIXTIME(0), {0}))"
    )
    # Microseconds, or a TIME: as a number, 01:02:03 would be 10203.
    duration = (
        "IF(LOCATE(':', {0}), IF(LOCATE('-', {0}), -1, 1) * ((HOUR({0}) * 3600"
        " + MINUTE({0}) * 60 + SECOND({0})) * 1000000 + MICROSECOND({0})), {0})"
    )
    fence = f"LIMIT {2**64 - 1}"
    exact_digits = ALL_DIGITS
    quotes = ("`", "`")
    infinity = None
    max_columns = 4_096
    max_alias_bytes = 64
    max_query_bytes = 64 << 20

    def allows_alias(self, text: str) -> bool:
        return super().allows_alias(text) and not re.search(r"[^\0-\uffff]| \Z", text)

    def string(self, text: str) -> str:
        # Hexadecimal depends neither on NO_BACKSLASH_ESCAPES nor on the connection's encoding.
        if text.isascii() and text.isprintable() and "\\" not in text:
            return super().string(text)
        return f"_utf8mb4 X'{self._checked(text).encode().hex()}'"


class SQLServer(Dialect):
    title = "SQL Server"
    number = boolean = to_double = "CAST({0} AS float)"
    text = "CAST({0} AS nvarchar(max))"
    trimmed = "LTRIM(RTRIM({0}))"
    # Every collation ignores trailing spaces, so both sides get a last character.
    exact = "({0} + N'|') COLLATE Latin1_General_100_BIN2"
    date = f"DATEDIFF_BIG(day, CAST('19700101' AS date), {{0}}) * {DAY}"
    datetime = "DATEDIFF_BIG(microsecond, CAST('19700101' AS datetime2), {0})"
    zoned = datetime.format("CAST(SWITCHOFFSET({0}, '+00:00') AS datetime2)")
    quotes = ("[", "]")
    truth = ("CAST(0 AS bit)", "CAST(1 AS bit)")
    infinity = None
    max_nesting = 10
    max_columns = 4_096
    max_alias_bytes = 128
    max_terms = 65_535

    def greatest(self, columns: Sequence[str]) -> str:
        # GREATEST came only in 2022.
        return f"(SELECT MAX(v) FROM (VALUES ({'), ('.join(columns)})) AS candidates(v))"

    def string(self, text: str) -> str:
        # A backslash before a line break would be dropped, and the break with it.
        return "N" + re.sub(r"\\(?=[\r\n])", r"\\' + N'", super().string(text))

    def level(self, text: str) -> str:
        return self.string(text + "|")

    def _finite(self, value: float) -> str:
        if 0 < abs(value) < sys.float_info.min:
            raise self.refusal(f"it has no numbers as small as {value!r}")
        return super()._finite(value)


class BigQuery(Dialect):
    title = "BigQuery"
    to_double = "CAST({0} AS FLOAT64)"
    number = f"IF(IS_NAN({to_double}), NULL, {to_double})"
    boolean = "CAST({0} AS INT64)"
    text = "COLLATE(CAST({0} AS STRING), '')"
    trimmed = "TRIM({0}, ' ')"
    date = f"UNIX_DATE(CAST({{0}} AS DATE)) * {DAY}"
    datetime = "UNIX_MICROS(TIMESTAMP({0}, 'UTC'))"
    zoned = "UNIX_MICROS({0})"
    infinity = "CAST('inf' AS FLOAT64)"
    max_columns = 10_000
    max_alias_bytes = 300
    max_query_bytes = 1_000_000

    def name(self, text: str) -> str:
        return "`" + _escaped(self._checked(text), "`") + "`"

    def allows_alias(self, text: str) -> bool:
        return super().allows_alias(text) and bool(re.fullmatch(r"[\w -]+", text))

    def string(self, text: str) -> str:
        return "'" + _escaped(self._checked(text), "'") + "'"

    def number_constant(self, value: float) -> str:
        return plain_decimal(value, ALL_DIGITS) or self.double(value)

    def _finite(self, value: float) -> str:
        # A number with a point or an exponent is a FLOAT64.
        return repr(value)


def _escaped(text: str, quote: str) -> str:
    for plain, escape in (("\\", "\\"), (quote, quote), ("\n", "n"), ("\r", "r")):
        text = text.replace(plain, "\\" + escape)
    return text


DIALECTS = {
    "sqlite": SQLite(),
    "duckdb": DuckDB(),
    "postgresql": PostgreSQL(),
    "spark": Spark(),
    "mysql": MySQL(),
    "sqlserver": SQLServer(),
    "bigquery": BigQuery(),
}
_OTHER_NAMES = {"postgres": "postgresql", "mssql": "sqlserver", "tsql": "sqlserver"}


def dialect_named(name: str) -> Dialect:
    key = str(name).lower().replace(" ", "")
    try:
        return DIALECTS[_OTHER_NAMES.get(key, key)]
    except KeyError:
        known = ", ".join(map(repr, DIALECTS))
        raise ValueError(f"dialect must be one of {known}, not {name!r}.") from None
