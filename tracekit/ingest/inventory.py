"""What the store already holds, read before any work is done."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.json import Decoder

from tracekit.ingest.erase import Forgotten
from tracekit.ingest.intake import Seen, masked
from tracekit.ingest.kept import Kept
from tracekit.model import Issue
from tracekit.store import Store, schema
from tracekit.store.loading import Contents, contents
from tracekit.support.folder import StoreFolder


@dataclass
class Inventory:
    meta: dict[str, str] = field(default_factory=dict)
    current: bool = False  # it has this version's tables, and they are to stay
    files: dict[str, Seen] = field(default_factory=dict)
    logs: dict[str, Kept] = field(default_factory=dict)
    forgotten: Forgotten = field(default_factory=dict)
    forgotten_records: frozenset[str] = frozenset()
    issues: list[Issue] = field(default_factory=list)
    changing: dict[int, Contents] = field(default_factory=dict)  # the batches that hold a file which has changed

    @classmethod
    def of(cls, folder: StoreFolder, rebuild: bool, stamps: Mapping[str, str]) -> "Inventory":
        """`stamps` are those that the files to be ingested have now."""
        if not folder.db.exists():
            return cls()
        with Store.open(folder) as store:
            meta, current = store.meta(), schema.is_current(store) and not rebuild
            if not meta:
                return cls()
            files = list(map(Decoder(Seen).decode, store.column("SELECT to_json(t) FROM internal.files t")))
            logs = list(map(Decoder(Kept).decode, store.column("SELECT to_json(t) FROM internal.logs t")))
            has_records = store.column("SELECT 1 FROM duckdb_tables() WHERE table_name = 'forgotten_records'")
            changed = {seen.path for seen in files if current and stamps.get(seen.path, seen.stamp) != seen.stamp}
            return cls(
                meta,
                current,
                {seen.path: seen for seen in files},
                {kept.log_id: kept for kept in logs},
                {row["run_id"]: row.get("until") for row in store.rows("FROM internal.forgotten")},
                frozenset(store.column("FROM internal.forgotten_records") if has_records else ()),
                stored_issues(store) if current else [],
                contents(store, {kept.batch for kept in logs if not changed.isdisjoint(kept.paths)}),
            )

    def seen(self, path: str) -> Seen | None:
        return self.files.get(path) or (self.files.get(masked(path)) if self.forgotten else None)


def stored_issues(store: Store) -> list[Issue]:
    return [Issue(*row) for row in store.table("SELECT file, line, code, message, loss FROM import_issues").rows]
