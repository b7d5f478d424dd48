"""Looks at one file: recognises it, and keeps a copy when it is a log."""

import re
from collections.abc import Callable, Iterator
from hashlib import sha256

from msgspec import Struct
from msgspec.json import encode

from tracekit import importers
from tracekit.importers import jsonl
from tracekit.importers.fields import Record
from tracekit.importers.log import BAD_SHAPE, Format, Log, Options
from tracekit.importers.unread import unread_client
from tracekit.ingest.discover import printable
from tracekit.ingest.kept import LARGE, UNREADABLE, Kept, Start, extend_copy, write_copy
from tracekit.ingest.source import RefusedError, Source
from tracekit.model import Issue
from tracekit.support.folder import StoreFolder

# What the clients keep beside their transcripts. Some of it is JSON, and none of it is a run.
_COMPANION = re.compile(
    r"[/\\](?:tool-results[/\\].*|.*\.meta\.json|custom-title\.json|sessions-index\.json"
    r"|(?:journal|session_index|history)\.jsonl)$"
)
_UNKNOWN = "JSON of no known log format; describe it with a field mapping and pass --mapping (docs/harness-logs.md)"
_UNMAPPED = "JSON of no known log format, and the field mapping finds no request or messages in it; check its [fields]"
_GARBLED = "not UTF-8, so some characters were lost; write the log as UTF-8"


class Seen(Struct):
    """A row of internal.files."""

    path: str
    stamp: str
    options: Options
    issues: list[Issue]


def masked(path: str) -> str:
    """How the store names a file that held only forgotten runs: enough to pass over it, and no more."""
    return f"forgotten:{sha256(path.encode()).hexdigest()}"


def take_in(
    folder: StoreFolder, path: str, stamp: str, options: Options, earlier: Kept | None = None
) -> tuple[Seen, Kept | None, bool]:
    """The file, its copy if it is a log, and whether that begins with all of the `earlier` one."""
    seen = Seen(printable(path), stamp, options, [])
    try:
        return seen, *_keep(folder, Source(path), seen, earlier)
    except RefusedError as error:
        seen.issues.append(Issue(seen.path, error.line, error.code, str(error)))
    except OSError as error:
        if error.filename != path:  # the store's disk, not this file
            raise
        seen.stamp = ""  # so that it is tried again
        seen.issues.append(Issue(seen.path, None, "unreadable", f"cannot be read: {error.strerror}"))
    return seen, None, False


def _keep(folder: StoreFolder, source: Source, seen: Seen, earlier: Kept | None) -> tuple[Kept | None, bool]:
    log = Log(seen.path, source.open, options=seen.options)
    found = None if "tool-results" in seen.path and _COMPANION.search(seen.path) else importers.recognise(log)
    if found is None:
        seen.issues.append(_why_not(source, log))
        return None, False
    name, keys = found
    kept, has_grown = _copy(folder, source, log, name, earlier if earlier and earlier.format == name else None)
    if source.damage:
        seen.issues.append(Issue(seen.path, None, "damaged_file", f"only its start could be read: {source.damage}"))
    if source.garbled_line:
        seen.issues.append(Issue(seen.path, source.garbled_line, "not_utf8", _GARBLED))
    kept.paths, kept.options, kept.keys = [seen.path], seen.options, [f"{name}:{key}" for key in keys]
    return kept, has_grown


def _copy(folder: StoreFolder, source: Source, log: Log, name: str, earlier: Kept | None) -> tuple[Kept, bool]:
    kind = importers.format_named(name)
    is_verbatim = not (kind.scrub or kind.unfold or kind.version)
    if earlier and earlier.size >= LARGE and is_verbatim:
        with source.open() as stream:
            if kept := extend_copy(folder, stream, earlier):
                return kept, True
    start = Start(earlier.size if earlier else 0)
    kept = write_copy(folder, start.of(_content(source, log, kind)), name)
    return kept, earlier is not None and start.log_id == earlier.log_id


def _content(source: Source, log: Log, kind: Format) -> Iterator[bytes]:
    if kind.scrub:
        return _scrubbed(source, kind.scrub)
    if kind.unfold and kind.unfold(log.head()[0]):
        return _unfolded(source, kind.unfold)
    return source.chunks()


def _unfolded(source: Source, unfold: Callable[[Record], list[Record] | None]) -> Iterator[bytes]:
    """What is no whole document stays as it is, for the importer to read or report."""
    with source.open() as stream:
        for line in filter(bytes.strip, (line or UNREADABLE + b"\n" for line in jsonl.lines(stream))):
            values, cause = jsonl.parse(line)
            try:
                records = [record for value in values for record in unfold(value) or [value]]
            except BAD_SHAPE:
                records = []
            yield b"".join(encode(record) + b"\n" for record in records) if records and not cause else line


def _why_not(source: Source, log: Log) -> Issue:
    if _COMPANION.search(log.path):
        return Issue(log.path, None, "companion", "a client's side file, not a transcript", loss=False)
    if client := unread_client(log.head(3)):
        return Issue(log.path, None, "unknown_format", f"a log of {client}, which tracekit does not read")
    if source.start[:1] == b"{" or log.head():
        first = next(log.records(lines=20), None)
        if first is None and log.issues:
            return log.issues[0]
        return Issue(log.path, None, "unknown_format", _UNMAPPED if log.options.mapping else _UNKNOWN)
    if source.damage:
        return Issue(log.path, None, "damaged_file", f"cannot be unpacked: {source.damage}")
    if not source.start:
        return Issue(log.path, None, "empty", "it holds no records", loss=False)
    return Issue(log.path, None, "not_a_log", "not JSON, so not a log", loss=".jsonl" in log.path[-10:])


def _scrubbed(source: Source, scrub: Callable[[Record], Record]) -> Iterator[bytes]:
    """Line for line. What cannot be parsed cannot be cleared of keys, so only its place is kept."""
    with source.open() as stream:
        for number, line in enumerate(jsonl.lines(stream), 1):
            source.check_text(line or b"", number)
            found, cause = jsonl.parse(line) if line else ([], "too long")
            clean = b"".join(encode(scrub(value)) if type(value) is dict else b"0 " for value in found)
            yield clean + (UNREADABLE if cause else b"") + (b"\n" if not line or line.endswith(b"\n") else b"")
