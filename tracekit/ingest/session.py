"""One change to a store's logs: all of it happens or none, and one process at a time."""

import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from tracekit.cost.pricing import PriceBook
from tracekit.errors import OutOfMemoryError, TracekitError
from tracekit.ingest import summaries
from tracekit.ingest.discover import Discovery
from tracekit.ingest.erase import Forgotten
from tracekit.ingest.family import Batch, families, read_family
from tracekit.ingest.intake import Seen, masked, take_in
from tracekit.ingest.inventory import Inventory
from tracekit.ingest.kept import ROWS, Kept, delete_strays, paths_of
from tracekit.ingest.rescue import rescue, rows_only
from tracekit.ingest.staging import staged_files
from tracekit.model import Issue
from tracekit.store import Store, loading, purge, rates, schema
from tracekit.support import caches
from tracekit.support.folder import StoreFolder
from tracekit.support.parallel import Workers

T = TypeVar("T")
_PENDING = "pending"  # lists the copies that are about to come or go, so that a crash leaves none behind
_COPIED_AGAIN = "its kept copy was missing or damaged, and has been made again"


class PurgeError(TracekitError):
    """The change was made, but forgotten text may still be in the file."""


@contextmanager
def session(
    folder: StoreFolder, waiting: Callable[[], None], *, rebuild: bool = False, stamps: Mapping[str, str] | None = None
) -> Iterator["Session"]:
    try:
        folder.create()
        lock = FileLock(folder.kept / "lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            waiting()
            lock.acquire()
        try:
            started = Session(folder, Inventory.of(folder, rebuild, stamps or {}))
            try:
                yield started
            finally:
                shutil.rmtree(folder.scratch, ignore_errors=True)
        finally:
            lock.release()
    except OSError as error:
        where = error.filename or folder.db.parent
        raise TracekitError(f"Cannot write {where}: {error.strerror}. The store is as it was; try again.") from error


class Session:
    def __init__(self, folder: StoreFolder, inventory: Inventory) -> None:
        self.folder, self.before = folder, inventory
        self.logs = dict(inventory.logs)
        self.files: dict[str, Seen] = {}
        self.forgotten = dict(inventory.forgotten)
        self._forgotten_records = set(inventory.forgotten_records)
        self._searched = set(inventory.logs)  # logs that hold no summary of a forgotten record
        self.erased: set[str] = set()  # forgotten runs that were taken out of logs
        self.harmed: set[str] = set()  # other runs that lost records with them
        self.unread: set[str] = set() if inventory.current else set(self.logs)
        self._batches: dict[int, Batch] = {}
        self._dropped: set[int] = set()  # batches whose logs were read again into another
        self._old_batches = {kept.batch for kept in self.logs.values()}
        self._last_batch = max(self._old_batches, default=0)
        self._purge = purge.DUE in inventory.meta
        self._erased_paths: set[str] = set()
        self._held_by = {path: kept.log_id for kept in self.logs.values() for path in kept.paths}
        self._touched: set[str] = set()  # logs whose row has changed, though they need no reading
        self.notices: list[Issue] = []  # about damaged copies
        self._whole: set[str] = set()  # the stored copies that have been read through and found whole
        self._tidy(inventory.logs)
        shutil.rmtree(folder.scratch, ignore_errors=True)
        folder.scratch.mkdir()

    def held_by(self, path: str) -> Kept | None:
        """What the file held when it was last seen."""
        return self.logs.get(self._held_by.get(path, ""))

    def add(self, seen: Seen, kept: Kept | None, has_grown: bool) -> None:
        """`has_grown` says that the new copy begins with all that the file held before."""
        self.files[seen.path] = seen
        if earlier := self.held_by(seen.path):
            earlier.leave(seen.path)
            self._touched.add(earlier.log_id)
        if kept is None:
            return
        if known := self.logs.get(kept.log_id):
            kept.absorb(known)
            kept.batch = known.batch
        elif has_grown and earlier and not earlier.paths and not earlier.is_new(self.folder):
            kept.absorb(self.logs.pop(earlier.log_id))
            kept.batch = earlier.batch
        self.logs[kept.log_id] = kept
        self.unread.add(kept.log_id)

    def forget(self, runs: Forgotten, batches: Collection[int]) -> None:
        """`batches` hold the runs. Reading their logs again takes the runs out."""
        self.forgotten.update(runs)
        self.unread |= {kept.log_id for kept in self.logs.values() if kept.batch in batches}
        self._purge = True

    def read(self, workers: Workers, progress: Callable[[int, int], None]) -> None:
        """Read every family that has changed. Reading may show that two are one, or that one holds a forgotten run."""
        self._mend(workers, [kept for kept in self.logs.values() if kept.stamp != kept.stamp_now(self.folder)])
        while due := self._due(workers):
            if self._mend(workers, [kept for family in due for kept in family]):
                continue
            due.sort(key=lambda family: -_size(family))
            batches = list(map(self._batch_for, due))
            self._dropped |= {kept.batch for family in due for kept in family} - {stored.batch for stored in batches}
            jobs = [
                (self.folder, stored, family, dict(self.forgotten)) for stored, family in zip(batches, due, strict=True)
            ]
            done, total, self.unread = 0, sum(map(_size, due)), set()
            for index, batch in workers.map(read_family, jobs):
                self._take(due[index], batch)
                progress(done := done + _size(due[index]), total)

    def _batch_for(self, family: list[Kept]) -> loading.Contents:
        """A family whose file has changed keeps its batch, since a log that has grown gives nearly the same rows."""
        for kept in sorted(family, key=lambda kept: -kept.size):
            if kept.batch not in self._dropped and (stored := self.before.changing.pop(kept.batch, None)):
                return stored
        self._last_batch += 1
        return loading.Contents(self._last_batch)

    def _mend(self, workers: Workers, logs: list[Kept]) -> bool:
        """Check the stored ones of these copies. A damaged one is made again from its file, else from its rows."""
        stored = [kept for kept in logs if kept.log_id not in self._whole and not kept.is_new(self.folder)]
        damaged = []
        for index, is_whole in workers.map(Kept.is_whole, [(kept, self.folder) for kept in stored]):
            kept = stored[index]
            if is_whole:
                self._whole.add(kept.log_id)
                self._touched.add(kept.log_id)
                kept.stamp = kept.stamp_now(self.folder)
            else:
                damaged.append(kept)
        if not damaged:
            return False
        batches = {kept.batch for kept in damaged}
        self._dropped |= batches
        self.unread |= {kept.log_id for kept in self.logs.values() if kept.batch in batches}
        self._rescue(self._heal(workers, damaged))
        return True

    def _heal(self, workers: Workers, damaged: list[Kept]) -> list[Kept]:
        """Copy their files again. Gives the logs that no file holds any more."""
        options = {path: kept.options for kept in damaged for path in paths_of([kept]) if path not in self.files}
        found = Discovery([Path(path) for path in options if os.path.isfile(path)], self.folder)
        jobs = [(self.folder, path, stamp, options[path]) for path, stamp in found.stamps.items()]
        for _, taken in workers.map(take_in, jobs):
            self.add(*taken)
        holding = {path: kept for kept in self.logs.values() if kept.is_new(self.folder) for path in kept.paths}
        lost = []
        for kept in damaged:
            paths = sorted(paths_of([kept]))
            heirs = (holding[path] for path in paths if path in holding and self._holds(path, holding[path], kept))
            if not kept.is_new(self.folder):
                del self.logs[kept.log_id]
                if heir := next(heirs, None):
                    heir.absorb(kept)
                else:
                    lost.append(kept)
                    continue
            self.notices.append(Issue((kept.paths or paths)[0], None, "copied_again", _COPIED_AGAIN, loss=False))
        return lost

    def _holds(self, path: str, copy: Kept, damaged: Kept) -> bool:
        """An unchanged file counts even if its copy differs, as after `forget` or with other scrubbing."""
        before = self.before.files.get(path)
        if before and self._held_by.get(path) == damaged.log_id and before.stamp == self.files[path].stamp:
            return True
        return copy.starts_with(damaged, self.folder)

    def _rescue(self, lost: list[Kept]) -> None:
        if not lost:
            return
        batches = {kept.batch for kept in lost}
        self.logs = {key: kept for key, kept in self.logs.items() if kept.format != ROWS or kept.batch not in batches}
        with Store.open(self.folder) as store:
            for batch in sorted(batches):
                paths = sorted({(kept.paths or kept.earlier_paths)[0] for kept in lost if kept.batch == batch})
                self.notices += (rows_only(path, loss=True) for path in paths)
                for kept in rescue(store, batch, paths):
                    self.logs[kept.log_id] = kept
                    self.unread.add(kept.log_id)
        for path in paths_of(lost) - self.files.keys():
            if seen := self.before.files.get(path):
                self.files[path] = Seen(path, "", seen.options, [])  # so that it is read if it comes back

    def _due(self, workers: Workers) -> list[list[Kept]]:
        self._drop_summaries(workers)
        return [family for family in families(self.logs.values()) if self._is_due(family)]

    def _drop_summaries(self, workers: Workers) -> None:
        """Take the summary lines of forgotten records out of every log."""
        if not self._forgotten_records:
            return
        self._mend(workers, self._unsearched())
        logs = self._unsearched()
        for index, uuids in workers.map(summaries.summarised, [(kept, self.folder) for kept in logs]):
            kept = logs[index]
            if uuids & self._forgotten_records:
                del self.logs[kept.log_id]
                self._dropped.add(kept.batch)
                self.unread |= {other.log_id for other in self.logs.values() if other.batch == kept.batch}
                kept = summaries.without_summaries(kept, self.folder, uuids & self._forgotten_records)
                self._put(kept)
                self.unread.add(kept.log_id)
            self._searched.add(kept.log_id)

    def _unsearched(self) -> list[Kept]:
        return [
            kept for key, kept in self.logs.items() if kept.format == summaries.FORMAT and key not in self._searched
        ]

    def _put(self, kept: Kept) -> None:
        if known := self.logs.get(kept.log_id):
            kept.absorb(known)
        self.logs[kept.log_id] = kept

    def _is_due(self, family: list[Kept]) -> bool:
        return len({kept.batch for kept in family}) > 1 or any(kept.log_id in self.unread for kept in family)

    def _take(self, family: list[Kept], batch: Batch) -> None:
        for kept in family:
            self.logs.pop(kept.log_id, None)
        for kept in batch.logs:
            self._put(kept)
        self._batches[batch.number] = batch
        if not batch.erased_records <= self._forgotten_records:
            self._forgotten_records |= batch.erased_records
            self._searched.clear()
        if batch.rewritten:
            self.forgotten |= batch.erased
            self.erased |= batch.erased.keys()
            self.harmed |= batch.harmed
            self._erased_paths |= paths_of(family)
            self._dropped.add(batch.number)
            self.unread |= {kept.log_id for kept in batch.logs}

    def in_store(self, job: Callable[[Store], T]) -> T:
        """Run a job that calls `write`. Rows that are too wide for the memory cap are written without it."""
        with suppress(OutOfMemoryError), Store.open(self.folder, write=True) as store:
            loading.configure(store, self._longest_row, capped=True)
            return job(store)
        with Store.open(self.folder, write=True) as store:
            loading.configure(store, self._longest_row, capped=False)
            return job(store)

    @property
    def _longest_row(self) -> int:
        return max((batch.longest_row for batch in self._batches.values()), default=0)

    def write(self, store: Store, prices: PriceBook) -> None:
        """Put everything into the store in one transaction."""
        staged, stale = staged_files(self.folder.scratch), self._dropped & self._batches.keys()
        changed = [kept for kept in self.logs.values() if kept.batch in self._batches]
        updated = [kept for kept in self.logs.values() if kept.batch in self._batches or kept.log_id in self._touched]
        gone = self.before.logs.keys() - self.logs.keys()
        renewed, dropped = self._batches.keys() & self._old_batches, self._dropped & self._old_batches
        with store.transaction(), ThreadPoolExecutor() as background:
            if not self.before.current:
                background.submit(prices.load)  # every rate is needed, and making the tables leaves a core idle
                schema.create(store, self.before.meta)
            synced = background.map(lambda kept: kept.sync(self.folder), changed)
            loading.drop_results(store, renewed | dropped)
            loading.drop_batches(store, dropped)
            loading.drop_contents(store, [self._batches[number].outdated for number in renewed])
            loading.load(store, staged, stale, self._longest_row)
            store.delete("internal.logs", "log_id", [*gone, *(kept.log_id for kept in updated)])
            store.insert("internal.logs", updated)
            self._write_files(store)
            self._write_forgotten(store)
            loading.settle(store)
            rates.fill(store, prices.schedule, prices.fingerprint)
            if self._purge:
                store.set_meta(**{purge.DUE: True})
            (self.folder.kept / _PENDING).write_text("\n".join([*gone, *(kept.log_id for kept in changed)]))
            for kept, _ in zip(changed, synced, strict=True):
                os.replace(kept.location(self.folder), self.folder.copy_of(kept.log_id))
        self._tidy(self.logs)
        caches.prune(self.folder.checkpoints.glob("*"))

    def purge(self, store: Store) -> None:
        """After `write`, and last: clear the files of what was forgotten. It closes the store."""
        if self._purge:
            # The rewrite ends the purge, so nothing else may hold the text by then.
            for staged in self.folder.scratch.glob("*.*"):
                staged.unlink()
            for run_id in self.forgotten:
                shutil.rmtree(self.folder.cache_of(run_id), ignore_errors=True)
            shutil.rmtree(self.folder.checkpoints, ignore_errors=True)
            delete_strays(self.folder, self.logs, self.forgotten)
            try:
                purge.purge(store)
            except OSError as error:
                raise PurgeError(
                    f"The runs are forgotten, but {self.folder.db} could not be rewritten ({error}), so their text may "
                    "still be in it. The next ingest will try again."
                ) from error

    def _write_forgotten(self, store: Store) -> None:
        runs = dict(self.forgotten.items() - self.before.forgotten.items())
        for table in ("internal.forgotten", "internal.verdicts", "labels", "rule_files"):
            store.delete(table, "run_id", runs)
        store.insert("internal.forgotten", ({"run_id": run_id, "until": until} for run_id, until in runs.items()))
        records = self._forgotten_records - self.before.forgotten_records
        store.insert("internal.forgotten_records", ({"uuid": uuid} for uuid in records))

    def _write_files(self, store: Store) -> None:
        files = dict(self.files)
        emptied = self._erased_paths - paths_of(self.logs.values())
        for path in emptied:
            if seen := files.pop(path, None) or self.before.files.get(path):
                files[masked(path)] = Seen(masked(path), seen.stamp, seen.options, [])
        store.delete("internal.files", "path", [*files, *emptied])
        store.insert("internal.files", files.values())

    def _tidy(self, in_store: Iterable[str]) -> None:
        """Delete the listed copies that the store does not know. Unlisted ones stay: they may be all that is left."""
        pending = self.folder.kept / _PENDING
        if pending.exists():
            for log_id in set(pending.read_text().split()).difference(in_store):
                self.folder.copy_of(log_id).unlink(missing_ok=True)
            pending.unlink()


def _size(family: list[Kept]) -> int:
    return sum(kept.size for kept in family)
