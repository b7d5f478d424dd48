"""Writes the public tables as Parquet, with the columns that may not leave the store set to NULL."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from tracekit.store import schema
from tracekit.store.connection import Store, statement
from tracekit.support.resources import SCHEMAS, shipped_toml

STAMPS = ("store_id", "export_id")  # added to every row
_PUBLIC = re.compile(r"^CREATE (?:TABLE|VIEW) (?:IF NOT EXISTS )?+(\w+) ", re.MULTILINE)
_WORDLESS = re.compile(r"BOOLEAN|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DATE|TIMESTAMP")


def table_names() -> list[str]:
    """Tracekit's public tables. The analyst's own are never exported."""
    return _PUBLIC.findall("\n".join(schema.scripts()))


def _source(store: Store, table: str) -> str:
    return statement(f"export_{table}").format(priced=store.priced) if table in ("calls", "runs") else f"FROM {table}"


def columns(store: Store, table: str) -> dict[str, str]:
    """The exported columns and their types, less the stamps. Parquet has no 128-bit integer, and JSON goes as text."""
    relation = store.connection.sql(_source(store, table))
    portable = {"HUGEINT": "BIGINT", "JSON": "VARCHAR"}
    return {
        name: portable.get(str(kind), str(kind)) for name, kind in zip(relation.columns, relation.types, strict=True)
    }


def _allowed() -> dict[str, Any]:
    return shipped_toml(SCHEMAS / "export" / "columns.toml")


def private_columns(table: str, kinds: Mapping[str, str]) -> list[str]:
    """Those that could hold words and are not on the allow-list."""
    allowed = {*_allowed()["every_table"], *_allowed()["tables"].get(table, ())}
    return [name for name, kind in kinds.items() if name not in allowed and not _WORDLESS.fullmatch(kind)]


def write(
    store: Store,
    table: str,
    kinds: Mapping[str, str],
    folder: Path,
    withheld: Collection[str],
    stamps: Mapping[str, str],
) -> int:
    """Write `folder/month=YYYY-MM/*.parquet` and return the number of rows. Rows with no time go in month=none."""
    selected = [f'{"NULL" if name in withheld else f"t.{name}"}::{kind} AS "{name}"' for name, kind in kinds.items()]
    selected += [f"${stamp} AS {stamp}" for stamp in STAMPS]
    rows = f"SELECT {', '.join(selected)} FROM ({_source(store, table)}) t"
    time = next((name for name in ("logged_at", "started_at") if name in kinds), "NULL::TIMESTAMP")
    dated = f"SELECT *, coalesce(strftime({time}, '%Y-%m'), 'none') AS month FROM ({rows})"
    options = "FORMAT parquet, COMPRESSION zstd"
    (count,) = store.column(f"COPY ({dated}) TO $to ({options}, PARTITION_BY month)", {**stamps, "to": str(folder)})
    if count == 0:  # a reader still needs a file, for the columns
        empty = folder / "month=none" / "data_0.parquet"
        empty.parent.mkdir(parents=True)
        store.run(f"COPY ({rows}) TO $to ({options})", {**stamps, "to": str(empty)})
    return int(count)
