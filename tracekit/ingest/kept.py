"""The store's own zstd copy of a log, from which its rows are always read."""

import io
import os
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

import xxhash
import zstandard
from msgspec import Struct
from msgspec.structs import replace

from tracekit import importers
from tracekit.importers import jsonl
from tracekit.importers.fields import digest
from tracekit.importers.log import Log, Options
from tracekit.support.folder import StoreFolder

UNREADABLE = b"unreadable"  # stands in a scrubbed copy for a line that could not be scrubbed
ROWS = "rows"  # the format of a copy that holds a run's rows, because its log was lost
_from_level = zstandard.ZstdCompressionParameters.from_level
# A wider search than the level's own, for longer matches only: on logs, as small as level -1 and a sixth faster.
_FAST = _from_level(-3, window_log=20, hash_log=14, min_match=7)
# 32 MiB reaches the request before, which each request repeats.
_FAR_BACK = _from_level(1, window_log=25, enable_ldm=True)
_BUFFER = 1 << 17  # one block of zstd, so that a look at a log's first records unpacks no more
_OPENING_BYTES = 64
LARGE = 4 << 20  # from this size on, a log that grows is neither packed nor read again from its start


class Kept(Struct):
    """A row of internal.logs."""

    log_id: str
    format: str
    size: int
    opening: str
    paths: list[str]
    earlier_paths: list[str]
    options: Options
    keys: list[str]
    batch: int = 0
    stamp: str | None = None
    packed_hash: str | None = None

    def location(self, folder: StoreFolder) -> Path:
        """A new copy stays in the scratch folder until the store takes it."""
        new = folder.scratch / folder.copy_of(self.log_id).name
        return new if new.exists() else folder.copy_of(self.log_id)

    def is_new(self, folder: StoreFolder) -> bool:
        return self.location(folder).parent == folder.scratch

    def stamp_now(self, folder: StoreFolder) -> str:
        try:
            status = self.location(folder).stat()
        except FileNotFoundError:
            return "missing"
        return f"{status.st_size}:{status.st_mtime_ns}"

    def packed_hash_now(self, folder: StoreFolder, size: int = sys.maxsize) -> str:
        """Of the copy's file, or of its first bytes."""
        with suppress(FileNotFoundError), self.location(folder).open("rb") as file:
            return _hash_of_start(file, size).hexdigest()
        return "missing"

    def is_as_written(self, folder: StoreFolder) -> bool:
        return self.packed_hash == self.packed_hash_now(folder)

    def is_whole(self, folder: StoreFolder) -> bool:
        """All of the log can be read from it."""
        return self.is_as_written(folder) or self.starts_with(self, folder)

    def starts_with(self, other: "Kept", folder: StoreFolder) -> bool:
        """This copy begins with all that `other` should hold."""
        with suppress(FileNotFoundError, zstandard.ZstdError), _open(self.location(folder)) as stream:
            start = _hash_of_start(stream, other.size)
            stream.read(1)  # reaches the end of the file, as a reading would
            return start.hexdigest() == other.log_id
        return False

    def with_lines(self, lines: Iterable[bytes], folder: StoreFolder) -> "Kept":
        new = write_copy(folder, lines, self.format)
        return replace(
            new,
            paths=self.paths,
            earlier_paths=self.earlier_paths,
            options=self.options,
            keys=self.keys,
            batch=self.batch,
        )

    def sync(self, folder: StoreFolder) -> None:
        """Wait until the copy is on the disk."""
        with self.location(folder).open("rb+") as file:
            os.fsync(file.fileno())

    def log(self, folder: StoreFolder) -> Log:
        path = min(self.paths or self.earlier_paths, key=lambda path: (not os.path.exists(path), path))
        location = self.location(folder)
        return Log(path, lambda: _open(location), self.size, self.options)

    def open_at(self, folder: StoreFolder, offset: int) -> IO[bytes]:
        """What was added since the copy's file ended at `offset`."""
        return _open(self.location(folder), offset)

    def leave(self, path: str) -> None:
        """The file at `path` now holds something else."""
        self.paths = [held for held in self.paths if held != path]
        self.earlier_paths = sorted({*self.earlier_paths, path})

    def absorb(self, other: "Kept") -> None:
        """Take over from a log with the same content, or with a prefix of it."""
        if other.log_id == self.log_id:
            self.paths = sorted({*self.paths, *other.paths})
        self.earlier_paths = sorted({*self.earlier_paths, *other.earlier_paths, *other.paths} - {*self.paths})
        self.keys = sorted({*self.keys, *other.keys})
        mine, theirs = self.options, other.options
        self.options = Options(mine.mapping or theirs.mapping, mine.tokenizer or theirs.tokenizer)


class Start:
    """Hashes the first `size` bytes of what passes through it."""

    def __init__(self, size: int) -> None:
        self._left, self._content = size, xxhash.xxh3_128()

    def of(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            if self._left > 0:
                self._content.update(chunk[: self._left])
                self._left -= len(chunk)
            yield chunk

    @property
    def log_id(self) -> str:
        """That of a log which ends there."""
        return self._content.hexdigest()


def _hash_of_start(stream: IO[bytes], size: int) -> xxhash.xxh3_128:
    content = xxhash.xxh3_128()
    while size and (chunk := stream.read(min(size, _BUFFER))):
        content.update(chunk)
        size -= len(chunk)
    return content


def paths_of(logs: Iterable[Kept]) -> set[str]:
    """Every file that has held one of the logs, or its start."""
    return {path for kept in logs for path in kept.paths + kept.earlier_paths}


def distinct_logs(family: list[Kept], folder: StoreFolder) -> list[Log]:
    """Rows name their log by its path, so the earlier contents of a file that was rotated need paths of their own."""
    logs: dict[str, Log] = {}
    taken: set[str] = set()
    for kept in sorted(family, key=lambda kept: not kept.paths):
        log = logs[kept.log_id] = kept.log(folder)
        if log.path in taken:
            log.path += f" (earlier content {kept.log_id[:8]})"
        taken.add(log.path)
    return [logs[kept.log_id] for kept in family]


def _open(location: Path, offset: int = 0) -> IO[bytes]:
    file = location.open("rb")
    file.seek(offset)
    return io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True), _BUFFER)


def delete_strays(folder: StoreFolder, known: Iterable[str], run_ids: Iterable[str]) -> None:
    """Delete the copies that name one of the runs and belong to no store, as when the database alone was deleted."""
    names = [f'"{run_id}"'.encode() for run_id in run_ids]
    for stray in set(folder.kept.glob(folder.copy_of("*").name)).difference(map(folder.copy_of, known)):
        with suppress(zstandard.ZstdError):
            with _open(stray) as stream:
                named = any(name in line for line in jsonl.lines(stream) if line for name in names)
            if named:
                stray.unlink()


def write_copy(folder: StoreFolder, chunks: Iterable[bytes], log_format: str) -> Kept:
    """Write a new copy into the scratch folder. It has no paths or keys yet."""
    content = xxhash.xxh3_128()
    with tempfile.NamedTemporaryFile(dir=folder.scratch, delete=False) as file:
        size, opening = _pack(chunks, log_format, file, content)
    return _name_copy(folder, file.name, Kept(content.hexdigest(), log_format, size, opening, [], [], Options(), []))


def extend_copy(folder: StoreFolder, stream: IO[bytes], earlier: Kept) -> Kept | None:
    """The same, packing only what follows `earlier`. None unless the stream begins with it and its copy is intact."""
    content = _hash_of_start(stream, earlier.size)
    if content.hexdigest() != earlier.log_id or not earlier.is_as_written(folder):
        return None
    with tempfile.NamedTemporaryFile(dir=folder.scratch, delete=False) as file:
        with earlier.location(folder).open("rb") as packed:
            shutil.copyfileobj(packed, file, _BUFFER)
        size = earlier.size + _pack(iter(partial(stream.read, _BUFFER), b""), earlier.format, file, content)[0]
    kept = Kept(content.hexdigest(), earlier.format, size, earlier.opening, [], [], Options(), [])
    return _name_copy(folder, file.name, kept)


def _pack(chunks: Iterable[bytes], log_format: str, file: IO[bytes], content: xxhash.xxh3_128) -> tuple[int, str]:
    """Write one zstd frame. Gives the size of what it holds, and the hash of its opening."""
    settings = _FAR_BACK if log_format == ROWS or importers.format_named(log_format).repeats_history else _FAST
    compressor, size, opening = zstandard.ZstdCompressor(compression_params=settings).compressobj(), 0, b""
    for chunk in chunks:
        content.update(chunk)
        size, opening = size + len(chunk), opening + chunk[: _OPENING_BYTES - len(opening)]
        file.write(compressor.compress(chunk))
    file.write(compressor.flush())
    return size, xxhash.xxh3_64_hexdigest(opening)


def _name_copy(folder: StoreFolder, draft: str, kept: Kept) -> Kept:
    os.replace(draft, folder.scratch / folder.copy_of(kept.log_id).name)
    kept.stamp, kept.packed_hash = kept.stamp_now(folder), kept.packed_hash_now(folder)
    return kept


def without_prefixes(logs: list[Kept], folder: StoreFolder) -> list[Kept]:
    """The logs, largest first. One that another merely continues is absorbed: it is that log before it grew."""
    whole: list[Kept] = []
    openings = Counter(kept.opening for kept in logs)
    by_start: defaultdict[object, list[Kept]] = defaultdict(list)
    for kept in sorted(logs, key=lambda kept: (-kept.size, kept.log_id)):
        # Many logs may open with the same bytes, as when each holds one call. Few share their whole first record.
        first = digest(kept.log(folder).head()) if openings[kept.opening] > 1 else None
        alike = by_start[kept.format, kept.opening, first]
        if longer := next((other for other in alike if _continues(other.log(folder), kept.log(folder))), None):
            longer.absorb(kept)
        else:
            whole.append(kept)
            alike.append(kept)
    return whole


def _continues(longer: Log, shorter: Log) -> bool:
    with longer.open() as one, shorter.open() as other:
        lines = jsonl.lines(one)
        for line in jsonl.lines(other):
            theirs = next(lines, b"")
            if line != theirs:
                if line is None or theirs is None or line.endswith(b"\n"):
                    return False
                return theirs.startswith(line) or line == UNREADABLE  # it was copied while this line was written
    return True
