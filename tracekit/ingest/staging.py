"""Rows on their way to the store: JSON Lines files, one per table and process, which DuckDB loads in bulk."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from msgspec.json import Encoder
from xxhash import xxh3_64_intdigest

from tracekit.importers.texts import Texts
from tracekit.store.loading import Contents

_encode = Encoder().encode
_ROWS_IN_A_LOT = 200
# DuckDB holds thousands of rows in memory at a time, however long they are. So a long text is followed by empty rows,
# one for each so many bytes, which bounds the memory of writing the texts and of reading them.
_BYTES_PER_ROW = 4096


class Staging(ExitStack):
    """The rows of one batch, less those that its last reading left in the store."""

    def __init__(self, scratch: Path, stored: Contents) -> None:
        super().__init__()
        self.scratch, self.stored = scratch, stored
        self.contents = Contents(stored.batch)
        self.longest_row = 0
        self._files: dict[str, IO[bytes]] = {}

    def file(self, table: str) -> IO[bytes]:
        if table not in self._files:
            self._files[table] = self.enter_context((self.scratch / f"{table}.{os.getpid()}.rows").open("ab", 1 << 18))
        return self._files[table]

    def rows(self, table: str, records: Sequence[Any], **columns: Any) -> None:
        """Write records with the batch, their lot and the given columns added to each."""
        added = _encode({"batch": self.stored.batch, **columns})[:-1]
        for offset in range(0, len(records), _ROWS_IN_A_LOT):
            rows = list(map(_encode, records[offset : offset + _ROWS_IN_A_LOT]))
            lot = xxh3_64_intdigest(b"".join([added, *rows]))
            self.contents.lots[lot] = table
            if lot not in self.stored.lots:
                start = b'%b,"lot":%d,' % (added, lot)
                self.longest_row = max(self.longest_row, len(start) + max(map(len, rows)))
                self.file(table).writelines((start, (b"\n" + start).join([row[1:] for row in rows]), b"\n"))


class StagedTexts(Texts):
    """Writes each new text of a batch out at once, and leaves its id in the record."""

    def __init__(self, staging: Staging) -> None:
        super().__init__()
        self._staging, self._ids, self._stored = staging, staging.contents.texts, staging.stored.texts
        self._padding_id = staging.stored.batch << 32
        self._last_id = max(map(int, self._stored.values()), default=self._padding_id)

    def keep(self, text: str) -> str:
        if not text:
            return "0"
        as_json, ids = _encode(text), self._ids
        key = xxh3_64_intdigest(as_json)
        if key in ids:
            return ids[key]
        if key in self._stored:
            return ids.setdefault(key, self._stored[key])
        self._last_id += 1
        size = self._file.write(b'{"text_id":%d,"hash":%d,"text":%b}\n' % (self._last_id, key, as_json))
        if size >= _BYTES_PER_ROW:
            self._file.write(b'{"text_id":%d}\n' % self._padding_id * (size // _BYTES_PER_ROW))
            self._staging.longest_row = max(self._staging.longest_row, size)
        text_id = ids[key] = str(self._last_id)
        return text_id

    @cached_property
    def _file(self) -> IO[bytes]:
        return self._staging.file("texts")


def staged_files(scratch: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in sorted(scratch.glob("*.rows")):
        found.setdefault(path.name.partition(".")[0], []).append(path)
    return found
