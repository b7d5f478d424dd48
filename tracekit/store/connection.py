"""Opening the store, and plain rows in and out."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import duckdb

from tracekit.errors import OutOfMemoryError, QueryError, StoreLockedError, TracekitError
from tracekit.support.folder import StoreFolder, private_files

WAIT_SECONDS = 5.0
CATALOG = "tracekit"  # the store's name in a connection that writes
_ROW_GROUP = 8192
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "storage_compatibility_version": "v1.4.0",  # has zstd text, and opens in older clients
}
_HOLDER = re.compile(r"(?:held|already open) in\s+(.+?\(PID \d+\))", re.DOTALL)
_NO_MEMORY = re.compile(r"Out of Memory|(?:failed to|could not) (?:pin|allocate)")  # a commit wraps it in another error
Row = dict[str, Any]
T = TypeVar("T")


class Table(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]

    def dicts(self) -> list[Row]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


@cache
def statement(name: str) -> str:
    """The text of tracekit/store/sql/NAME.sql."""
    return (Path(__file__).parent / "sql" / f"{name}.sql").read_text(encoding="utf-8")


class Store:
    def __init__(self, connection: duckdb.DuckDBPyConnection, folder: StoreFolder, *, read_only: bool = False) -> None:
        self.read_only = read_only
        self.connection = connection
        self.folder = folder
        self.priced = "internal.priced"  # the view of calls with rates; `rates.shadow` puts another in its place

    @classmethod
    @contextmanager
    def open(cls, folder: StoreFolder, *, write: bool = False, wait: float | None = None) -> Iterator["Store"]:
        """Even a reader blocks a writer, so hold this briefly."""
        with ExitStack() as stack:
            if write:
                stack.enter_context(private_files())
            connection = stack.enter_context(_connect(folder.db, write, WAIT_SECONDS if wait is None else wait))
            try:
                yield cls(connection, folder, read_only=not write)
            except (duckdb.OperationalError, duckdb.FatalException) as error:
                kind = OutOfMemoryError if _NO_MEMORY.search(str(error)) else TracekitError
                raise kind(f"{folder.db}: {error}\nThe store is as it was before this command.") from error
            except (duckdb.CatalogException, duckdb.BinderException) as error:
                raise TracekitError(
                    f"{folder.db} lacks something that tracekit made: {str(error).splitlines()[0]}\n"
                    "Make its tables again from the kept logs with: tracekit ingest --rebuild"
                ) from error

    def run(self, sql: str, parameters: Mapping[str, Any] | None = None) -> None:
        self.connection.execute(sql, parameters)

    def table(self, sql: str, parameters: Mapping[str, Any] | None = None) -> Table:
        result = self.connection.execute(sql, parameters)
        return Table([column[0] for column in result.description], result.fetchall())

    def rows(self, sql: str, parameters: Mapping[str, Any] | None = None) -> list[Row]:
        return self.table(sql, parameters).dicts()

    def column(self, sql: str, parameters: Mapping[str, Any] | None = None) -> list[Any]:
        return [row[0] for row in self.table(sql, parameters).rows]

    def as_users(self, job: Callable[[], T]) -> T:
        """Run SQL that the user wrote, whose errors are the user's to put right and which may take any time."""
        try:
            with ThreadPoolExecutor(1) as thread:  # DuckDB does not look for Ctrl-C while it fetches
                running = thread.submit(job)
                try:
                    return running.result()
                finally:
                    while not running.done():
                        self.connection.interrupt()
                        time.sleep(0.01)
        except duckdb.Error as error:
            read_only = "read-only mode" in str(error) or "has been locked" in str(error)
            step = "Add --write to allow changes." if read_only else 'List the tables with: tracekit sql "SHOW TABLES"'
            raise QueryError(f"{str(error).strip()}\n{step}") from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.connection.begin()
        try:
            yield
        except BaseException:
            self.connection.close()  # which rolls back, even after an error that has invalidated the database
            raise
        self.connection.commit()

    def types(self, table: str) -> dict[str, str]:
        relation = self.connection.table(table)
        return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def insert(self, table: str, rows: Iterable[Any]) -> None:
        """Add dicts, structs or dataclasses whose fields are named like the columns."""
        from msgspec.json import encode

        if rows := list(rows):  # as one JSON parameter: binding row by row is hundreds of times slower
            self.run(
                f"INSERT INTO {table} BY NAME SELECT r.* FROM (SELECT unnest(from_json($rows, $shape)) AS r)",
                {"rows": encode(rows).decode(), "shape": encode([self.types(table)]).decode()},
            )

    def delete(self, table: str, column: str, values: Iterable[Any]) -> None:
        from msgspec.json import encode

        if values := list(values):
            listed = f"SELECT unnest($values::JSON::{self.types(table)[column]}[])"
            self.run(f"DELETE FROM {table} WHERE {column} IN ({listed})", {"values": encode(values).decode()})

    def meta(self) -> dict[str, str]:
        """Empty for a database that has no tracekit tables."""
        try:
            return dict(self.table("SELECT key, value FROM internal.meta").rows)
        except duckdb.CatalogException:
            return {}

    def set_meta(self, **values: object) -> None:
        self.delete("internal.meta", "key", values)
        self.insert("internal.meta", ({"key": key, "value": str(value)} for key, value in values.items()))


def attach(connection: duckdb.DuckDBPyConnection, db: Path, name: str) -> None:
    """Small row groups are compressed in parallel and in little memory. Only ATTACH can ask for them."""
    path = str(db).replace("'", "''")
    connection.execute(f"ATTACH '{path}' AS {name} (TYPE duckdb, ROW_GROUP_SIZE {_ROW_GROUP})")


def _attached(db: Path) -> duckdb.DuckDBPyConnection:
    with ExitStack() as on_failure:
        connection = on_failure.enter_context(duckdb.connect(config=_CONFIG | {"temp_directory": f"{db}.tmp"}))
        attach(connection, db, CATALOG)
        connection.execute(f"USE {CATALOG}")
        on_failure.pop_all()
    return connection


def _connect(db: Path, write: bool, wait: float) -> duckdb.DuckDBPyConnection:
    deadline = time.monotonic() + wait
    while True:
        try:
            return _attached(db) if write else duckdb.connect(db, read_only=True, config=_CONFIG)
        except (duckdb.ConnectionException, duckdb.ResourceInUseException) as error:
            raise StoreLockedError(f"{db} is open in another connection of this program. Close that first.") from error
        except duckdb.Error as error:
            holder = _HOLDER.search(str(error))
            if not holder and "set lock" not in str(error):
                raise TracekitError(f"{db} cannot be opened as a store: {error}\nName another with --db.") from error
            if time.monotonic() >= deadline:
                who = holder[1] if holder else "another process"
                raise StoreLockedError(f"{db} is held by {who}. Close it there and try again.") from error
            time.sleep(0.1)
