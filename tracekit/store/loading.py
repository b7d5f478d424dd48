"""Writes what ingest has staged into the store."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tracekit.store import repositories, schema
from tracekit.store.connection import Store, statement

TIMELINE_TABLES = ("calls", "blocks", "tool_calls", "changes")
RECORD_TABLES = ("runs", *TIMELINE_TABLES, "issues")
# DuckDB spills beyond its cap, so memory does not grow with the logs. Each thread has buffers that cannot spill.
_MAX_THREADS = 4
_SHARED_MB = 30
_THREAD_MB = 55
_LONG_ROW = 4 << 20


@dataclass
class Contents:
    """What a batch holds, by hash."""

    batch: int
    texts: dict[int, str] = field(default_factory=dict)  # with their ids
    lots: dict[int, str] = field(default_factory=dict)  # of rows, with their tables

    def __sub__(self, other: "Contents") -> "Contents":
        texts = {key: self.texts[key] for key in self.texts.keys() - other.texts.keys()}
        return Contents(self.batch, texts, {lot: self.lots[lot] for lot in self.lots.keys() - other.lots.keys()})


def contents(store: Store, batches: Collection[int]) -> dict[int, Contents]:
    found = {batch: Contents(batch) for batch in batches}
    if batches:
        texts = f"FROM internal.texts WHERE {_texts_in(batches)} AND hash IS NOT NULL"
        by_batch = f"SELECT text_id >> 32, list(hash), list(text_id::VARCHAR) {texts} GROUP BY 1"
        for batch, keys, ids in store.table(by_batch).rows:
            found[batch].texts = dict(zip(keys, ids, strict=True))
        where = f"WHERE batch IN ({_listed(batches)})"
        lots = (f"SELECT batch, lot, '{table}' FROM internal.{table} {where}" for table in RECORD_TABLES)
        for batch, lot, table in store.table(" UNION ".join(lots)).rows:
            found[batch].lots[lot] = table
    return found


def drop_contents(store: Store, outdated: Collection[Contents]) -> None:
    for table in RECORD_TABLES:
        lots = (lot for contents in outdated for lot, its_table in contents.lots.items() if its_table == table)
        store.delete(f"internal.{table}", "lot", lots)
    store.delete("internal.texts", "text_id", (int(n) for contents in outdated for n in contents.texts.values()))


def drop_batches(store: Store, batches: Collection[int]) -> None:
    if batches:
        for table in RECORD_TABLES:
            store.run(f"DELETE FROM internal.{table} WHERE batch IN ({_listed(batches)})")
        store.run(f"DELETE FROM internal.texts WHERE {_texts_in(batches)}")


def drop_results(store: Store, batches: Collection[int]) -> None:
    """What commands have saved about the batches' runs."""
    runs = f"SELECT run_id FROM internal.runs WHERE batch IN ({_listed(batches)})"
    for table in schema.saved_results() if batches else ():
        store.run(f"DELETE FROM {table} WHERE run_id IN ({runs})")


def _texts_in(batches: Collection[int]) -> str:
    span = f"text_id BETWEEN {min(batches) << 32} AND {(max(batches) + 1) << 32}"
    return f"{span} AND text_id >> 32 IN ({_listed(batches)})"


def _listed(batches: Collection[int]) -> str:
    return ", ".join(map(str, sorted(batches)))


def rows_of(store: Store, table: str, batch: int, run_id: str | None) -> list[str]:
    """As JSON, in the columns of whichever format the store has."""
    where = f"batch = {batch} AND run_id = coalesce($run, run_id)"
    order = "seq" if table in TIMELINE_TABLES else "run_id"
    return store.column(f"SELECT to_json(t) FROM internal.{table} t WHERE {where} ORDER BY {order}", {"run": run_id})


def texts_of(store: Store, batch: int, ids: Collection[int]) -> list[tuple[int, str]]:
    where = f"{_texts_in([batch])} AND text_id IN (SELECT unnest($ids::JSON::BIGINT[]))"
    return store.table(f"SELECT text_id, text FROM internal.texts WHERE {where}", {"ids": str(sorted(ids))}).rows


def configure(store: Store, longest_row: int, *, capped: bool) -> None:
    threads = min(store.column("SELECT current_setting('threads')")[0], _MAX_THREADS if longest_row < _LONG_ROW else 2)
    store.run(f"SET threads = {threads}")
    if capped:
        store.run(f"SET memory_limit = '{_SHARED_MB + threads * (_THREAD_MB + 6 * (longest_row >> 20))}MB'")
    store.run("SET preserve_insertion_order = false; SET write_buffer_row_group_count = 1")
    store.run("SET temp_directory = $folder", {"folder": str(store.folder.scratch / "spill")})


def load(store: Store, staged: Mapping[str, Sequence[Path]], stale: Collection[int], longest_row: int) -> None:
    """`staged` holds each table's JSON Lines files. Rows of `stale` batches were read again later and are skipped."""
    for table, files in staged.items():
        batch = "text_id >> 32" if table == "texts" else "batch"
        where = f"WHERE {batch} NOT IN ({_listed(stale)})" if stale else ""
        columns = ", ".join(f"'{name}': '{kind}'" for name, kind in store.types(f"internal.{table}").items())
        source = f"read_ndjson($files, columns = {{{columns}}}, maximum_object_size = {longest_row + (1 << 20)})"
        store.run(
            f"INSERT INTO internal.{table} SELECT * FROM {source} {where}", {"files": [literal(f) for f in files]}
        )


def literal(path: Path) -> str:
    """DuckDB reads a path as a pattern."""
    return "".join(f"[{char}]" if char in "[*?" else char for char in str(path))


def settle(store: Store) -> None:
    """Work out what depends on more than one family of logs."""
    has_two_sides, has_repeats, has_remainders = store.table(statement("settle")).rows[0]
    if has_two_sides:
        store.run(statement("match_calls"))
    if has_two_sides or has_repeats:
        store.run(statement("settle_copies"))
    if has_remainders:
        store.run(statement("settle_remainders"))
    store.run(statement("settle_lineage"))
    repositories.settle(store)


def counts(store: Store) -> tuple[int, int]:
    """Runs, and billed calls."""
    runs, calls = store.table(
        "SELECT (SELECT count(*) FROM internal.runs), count(*) FROM internal.calls ANTI JOIN internal.copies "
        "USING (run_id, seq) WHERE NOT inherited AND usage IS NOT NULL AND purpose <> 'unitemised'"
    ).rows[0]
    return runs, calls
