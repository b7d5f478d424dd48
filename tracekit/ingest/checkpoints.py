"""Saves an importer's state at the end of a large log that is still growing, so that the next reading starts there.

A checkpoint is only a cache. It is used when the code, the family's other logs, the start of this log and the stored
texts are all as they were. Otherwise the logs are read from their start, which gives the same rows.
"""

import copyreg
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any, Generic

from xxhash import xxh3_64_hexdigest

from tracekit.importers.fields import digest
from tracekit.importers.log import HEAD_LINES, F, Log, Overlap, Reading, merged
from tracekit.ingest.kept import LARGE, Kept
from tracekit.ingest.staging import Staging
from tracekit.model import Issue
from tracekit.support import caches
from tracekit.support.folder import StoreFolder

LARGEST = 256 << 20  # pickling takes memory in proportion
_RENEWED_AFTER = 1 / 16  # of growth: saving costs about as much as reading a fifth of the log
_OWN = ("tracekit.importers.", "tracekit.model", __name__)
_PLAIN = {
    ("array", "array"),
    ("array", "_array_reconstructor"),
    ("builtins", "dict"),
    ("builtins", "list"),
    ("collections", "Counter"),
    ("collections", "defaultdict"),
    ("datetime", "datetime"),
}


@dataclass
class _State(Generic[F]):
    follower: F
    overlap: Overlap = field(default_factory=Overlap)
    texts: dict[int, str] = field(default_factory=dict)  # the ids that the follower's records have, by hash
    issues: list[list[Issue]] = field(default_factory=list)  # of each log
    # The last log, as far as it was read: the size and the hash of its copy's file, and the line that comes next.
    packed_size: int = 0
    packed_hash: str | None = None
    next_line: int = 1


class Checkpoints:
    """Those of one reading of a family."""

    def __init__(self, folder: StoreFolder, family: list[tuple[Kept, Log]], staging: Staging) -> None:
        self._folder, self._staging = folder, staging
        self._kept = {log.path: kept for kept, log in family}
        self._drafts: dict[Path, bytes] = {}

    def follow(self, reading: Reading, logs: Sequence[Log], begin: Callable[[], F]) -> F:
        last, key, kept = logs[-1], self._key(logs), self._kept[logs[-1].path]
        outside = [reading, reading.texts(), *sorted(reading.logs, key=lambda log: log.path)]
        if state := self._load(last, key, outside):
            self._staging.contents.texts |= state.texts
            for log, issues in zip(logs, state.issues, strict=True):
                log.issues[:] = issues
            rest = partial(kept.open_at, self._folder, state.packed_size)
            unread: Sequence[Log] = [replace(last, open=rest, first_line=state.next_line)]
        else:
            state, unread = _State(begin()), logs
        follower: F = state.follower
        for log, line, record in merged(unread, state.overlap):
            follower.follow(log, line, record)
        next_line = unread[-1].next_line or 0
        if kept.is_new(self._folder) and next_line > max(HEAD_LINES, state.next_line * (1 + _RENEWED_AFTER)):
            state.texts, state.issues = self._staging.contents.texts, [log.issues for log in logs]
            state.packed_size, state.packed_hash = kept.location(self._folder).stat().st_size, kept.packed_hash
            state.next_line = next_line
            with suppress(Exception):  # such as a record that is nested too deeply
                data = _pickled(state, outside)
                self._drafts[self._file(last)] = _heading(key, data) + data
        return follower

    def keep(self) -> None:
        """Once it is known that the logs hold nothing forgotten."""
        for file, data in self._drafts.items():
            with suppress(OSError):
                file.parent.mkdir(0o700, parents=True, exist_ok=True)
                file.write_bytes(data)

    def _file(self, log: Log) -> Path:
        return self._folder.checkpoints / f"{digest(log.path)}.pickle"

    def _key(self, logs: Sequence[Log]) -> str:
        family = {path: [path == logs[-1].path or kept.log_id, kept.options] for path, kept in self._kept.items()}
        return digest([family, [log.path for log in logs]])

    def _load(self, last: Log, key: str, outside: list[object]) -> _State[Any] | None:
        """The saved state, if it still holds."""
        with suppress(Exception), self._file(last).open("rb") as file:
            heading, data = file.readline(), file.read()
            if heading == _heading(key, data):
                state: _State[Any] = _Unpickler(BytesIO(data), outside).load()
                is_stored = state.texts.items() <= self._staging.stored.texts.items()
                start = self._kept[last.path].packed_hash_now(self._folder, state.packed_size)
                if is_stored and start == state.packed_hash:
                    return state
        return None


@dataclass(frozen=True)
class ResumingReading(Reading):
    checkpoints: Checkpoints = field(kw_only=True)

    def follow(self, logs: Sequence[Log], begin: Callable[[], F]) -> F:
        if logs and LARGE <= sum(log.size for log in logs) <= LARGEST and caches.is_recent(logs[-1].path):
            return self.checkpoints.follow(self, logs, begin)
        return super().follow(logs, begin)


def _heading(key: str, data: bytes) -> bytes:
    return f"{key} {xxh3_64_hexdigest(data)} ".encode() + caches.version()


def _pickled(state: _State[Any], outside: list[object]) -> bytes:
    places, file = {id(thing): place for place, thing in enumerate(outside)}, BytesIO()

    def by_place(thing: object) -> tuple[Any, ...]:
        return _outside, (places[id(thing)],)

    pickler = pickle.Pickler(file, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = copyreg.dispatch_table | dict.fromkeys(map(type, outside), by_place)
    pickler.dump(state)
    return file.getvalue()


def _outside(place: int) -> None:
    """Stands in a pickle for the reading, its texts or one of its logs."""


class _Unpickler(pickle.Unpickler):
    """Makes the importers' own objects and plain values, and calls nothing else: a store may come from anyone."""

    def __init__(self, file: IO[bytes], outside: list[object]) -> None:
        super().__init__(file)
        self._outside = outside

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _outside.__name__):
            return self._outside.__getitem__
        if (module, name) in _PLAIN:
            return super().find_class(module, name)
        found = super().find_class(module, name) if module.startswith(_OWN) else None
        if isinstance(found, type) and found.__module__ == module:
            return found
        raise pickle.UnpicklingError(f"{module}.{name}")
