"""The store's versions, and creating its tables from schemas/store."""

import os
import re

from tracekit.errors import TracekitError
from tracekit.store.connection import Store
from tracekit.support.resources import SCHEMAS

# Raise FORMAT when a file in schemas/store changes, and IMPORTER when the same log would give other records. Either
# makes an older store rebuild itself from its kept logs. 10_kept.sql may only gain what is safe to run twice.
FORMAT = 3
IMPORTER = 3

_CREATED = re.compile(r"^CREATE (TABLE|VIEW|MACRO) (?!IF NOT EXISTS)([\w.]+)", re.MULTILINE)


def is_current(store: Store) -> bool:
    """False for a store that needs a rebuild or has no tables yet. One from a later version is refused."""
    meta = store.meta()
    versions = int(meta.get("format_version", 0)), int(meta.get("importer_version", 0))
    if versions[0] > FORMAT or versions[1] > IMPORTER:
        raise TracekitError(
            f"{store.folder.db} was written by a newer tracekit (format {versions[0]}, importer {versions[1]}; "
            f"this one has {FORMAT} and {IMPORTER}). Upgrade tracekit, or name another store with --db."
        )
    return versions == (FORMAT, IMPORTER)


def scripts() -> list[str]:
    return [path.read_text(encoding="utf-8") for path in sorted((SCHEMAS / "store").glob("*.sql"))]


def create(store: Store, meta: dict[str, str]) -> None:
    """Make every derived table afresh, inside the caller's transaction. What the analyst made is not touched."""
    for made in reversed(meta["derived"].split(",")) if "derived" in meta else ():
        kind, name = made.split()
        store.run(f"DROP {kind} IF EXISTS {name}")
    sql = "\n".join(scripts())
    derived = _CREATED.findall(sql)
    taken = store.column("SELECT table_name FROM information_schema.tables WHERE table_schema = 'main'")
    if clashes := sorted(set(taken) & {name for _, name in derived}):
        raise TracekitError(
            f"{store.folder.db} has its own {', '.join(clashes)}, a name that tracekit needs. Rename it."
        )
    store.run(sql)
    names = ",".join(f"{kind} {name}" for kind, name in derived)
    store_id = meta.get("store_id") or os.urandom(8).hex()  # tells this store's exports from those of others
    store.set_meta(format_version=FORMAT, importer_version=IMPORTER, derived=names, prices="", store_id=store_id)


def saved_results() -> list[str]:
    """The public tables in which commands save results by run_id. They go stale when their run is read again."""
    tables = (name for kind, name in _CREATED.findall("\n".join(scripts())) if kind == "TABLE")
    return [name for name in tables if "." not in name and name != "rates"]
