"""Sorts a family of Codex rollouts into threads, and tells a thread's own rows from the history that it inherits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from tracekit.importers.codex.timeline import Timeline
from tracekit.importers.fields import Record, digest, moment, path_of, string
from tracekit.importers.log import BAD_SHAPE, Log, Reading, merged
from tracekit.model import Run, Trace

CLIENT = "codex"
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
_MAX_ANCESTORS = 50
_LOOK_AHEAD_LINES = 200
_IMPORTED_TURN = "external-import-turn-"


@dataclass
class Header:
    log: Log
    thread: str
    meta: Record
    base: str | None  # the thread whose file this one points into
    base_end: int
    opens_at: str  # the time of the first row after the header, which orders the pieces of a split file
    copied: str | None  # the thread whose header follows its own: all that an early fork says of its parent

    @property
    def order(self) -> tuple[str, bool, bool, str, str]:
        return self.thread, self.base == self.thread, not self.meta, str(self.meta.get("timestamp")), self.opens_at


def header_of(log: Log, head: list[Record]) -> Header:
    first = next((row for row in head if row.get("type") == "session_meta"), head[0])
    meta = first.get("payload") if first.get("type") == "session_meta" else first if "type" not in first else None
    meta = meta if isinstance(meta, dict) else {}
    base = _object(meta.get("history_base"))
    end = base.get("end_ordinal_exclusive")
    named = _UUID.search(log.name)
    thread = string(meta.get("id")) or (named[0] if named else f"codex-{digest(head[0])}")
    opens_at = next((str(row.get("timestamp")) for row in head if row is not first), "")
    second = head[1] if len(head) > 1 and head[1].get("type") == "session_meta" else {}
    copied = string(_object(second.get("payload")).get("id"))
    base_end = end if isinstance(end, int) else 0
    return Header(
        log, thread, meta, string(base.get("thread_id")), base_end, opens_at, copied if copied != thread else None
    )


def read(reading: Reading) -> Iterator[Trace]:
    headers = sorted((header_of(log, log.head(3)) for log in reading.logs), key=lambda header: header.order)
    threads = {thread: list(files) for thread, files in groupby(headers, key=lambda header: header.thread)}
    for files in threads.values():
        thread = reading.follow([header.log for header in files], partial(Thread, reading, files[0], threads))
        yield thread.timeline.finish()


def _object(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def _named_thread(row: Record) -> str | None:
    """The thread that wrote this row, on the rows that every thread of a recent client writes."""
    payload = _object(row.get("payload"))
    names = row.get("type") == "token_usage_record" or payload.get("type") == "thread_settings_applied"
    return string(payload.get("thread_id")) if names else None


def _run(header: Header) -> Run:
    meta, source = header.meta, _object(header.meta.get("source"))
    spawn = _object(_object(source.get("subagent")).get("thread_spawn"))
    parent = meta.get("parent_thread_id") or spawn.get("parent_thread_id") or meta.get("forked_from_id")
    run = Run(header.thread, CLIENT, string(parent) or (header.base if header.base != header.thread else None))
    run.parent_run_id = run.parent_run_id or header.copied
    run.relation = "subagent" if "subagent" in source else "fork" if run.parent_run_id else None
    run.cwd, run.client_version = path_of(meta.get("cwd")), string(meta.get("cli_version"))
    run.git_branch, run.file = string(_object(meta.get("git")).get("branch")), header.log.path
    run.git_remote = _remote(string(_object(meta.get("git")).get("repository_url")) or "")
    return run


def _remote(url: str) -> str | None:
    """The same for the HTTPS and SSH addresses of a repository, and without any login."""
    place = url.split("://")[-1].rpartition("@")[2].replace(":", "/")
    return place.rstrip("/").removesuffix(".git").lower() or None


class Thread:
    def __init__(self, reading: Reading, header: Header, threads: dict[str, list[Header]]) -> None:
        self.header, self.threads = header, threads
        self.out = reading.builder(_run(self.header))
        self.timeline = Timeline(self.out)
        self.starts: dict[int, int] = {}  # the timeline's seq when each ordinal was reached
        self.copied_turns: set[object] | None = None
        self.copy_is_named = False  # the copied rows name their thread, so this thread's own will too
        self.importing = False  # the rows are of turns that Codex imported from another client's session
        own_start = header.meta.get("subagent_history_start_ordinal")
        self.own_start = own_start if isinstance(own_start, int) else None
        self.unknown: set[str] = set()
        self.out.at(self.header.log.path, 1, moment(self.header.meta.get("timestamp")))
        self.out.inheriting = True
        self._inherit(self.header, _MAX_ANCESTORS)
        self.out.inheriting = False

    def follow(self, log: Log, line: int, row: Record) -> None:
        try:
            payload = row.get("payload")
            if type(payload) is dict and payload.get("type") == "task_started":
                self._follow_import(payload)
            if self.importing:
                self.out.inheriting = True
            elif self.own_start is not None and "ordinal" in row:
                self.out.inheriting = 0 < row["ordinal"] < self.own_start
            elif self.out.run.parent_run_id and type(payload) is dict and not self.timeline.has_own_calls:
                self._follow_copy(row, payload)
            self._take(log, line, row)
        except BAD_SHAPE as error:
            log.report_shape(line, error)

    def _inherit(self, header: Header, depth: int) -> None:
        """Replay the history that a fork points to, as it stood when the fork was made."""
        if header.base is None or header.base == header.thread or not depth:
            return
        made = str(header.meta.get("timestamp"))
        files = [file for file in self.threads.get(header.base, ()) if str(file.meta.get("timestamp")) <= made]
        if not files:
            message = f"this fork continues thread {header.base}; ingest that log too to see the inherited history"
            header.log.report(1, "missing_parent", message, loss=False)
            return
        self._inherit(files[0], depth - 1)
        for log, line, row in merged([Log(file.log.path, file.log.open) for file in files]):
            try:
                if row.get("ordinal", 0) < header.base_end:
                    self._take(log, line, row)
            except BAD_SHAPE:
                continue  # reported with the thread that owns the row

    def _follow_import(self, task: Record) -> None:
        if self.importing:
            self.out.inheriting = False
        self.importing = str(task.get("turn_id")).startswith(_IMPORTED_TURN)

    def _follow_copy(self, row: Record, payload: Record) -> None:
        """A copying fork repeats its parent's rows, usage too, under new timestamps. Most begin with its header."""
        kind, thread = row.get("type"), self.header.thread
        if kind == "session_meta" and not self.out.trace.calls:
            names = (_named_thread(ahead) for _, ahead in self.header.log.peek(_LOOK_AHEAD_LINES))
            self.copy_is_named = next(filter(None, names), thread) != thread
            self.out.inheriting |= self.copy_is_named or payload.get("id") != thread
        elif named := _named_thread(row):
            self.out.inheriting = self.copy_is_named = named != thread
        elif payload.get("type") == "task_started":
            turn = str(payload.get("turn_id"))
            if _UUID7.match(turn) and _UUID7.match(thread):
                self.out.inheriting = turn[:13] < thread[:13]  # UUIDv7s begin with their time
            elif self.out.inheriting:
                self.out.inheriting = self._is_copied(turn)
        elif self.out.inheriting and payload.get("type") == "token_count" and not self.timeline.in_task:
            total = _object(payload.get("info")).get("total_token_usage")
            self.out.inheriting = total is None or self._is_copied(digest(total))

    def _is_copied(self, mark: str) -> bool:
        return self.copy_is_named or mark in self._parents_marks()

    def _parents_marks(self) -> set[object]:
        """The turn ids and running totals in the parent's log, for forks whose ids carry no time."""
        if self.copied_turns is None:
            self.copied_turns = set()
            for file in self.threads.get(self.out.run.parent_run_id or "", ()):
                for _, row in file.log.peek():
                    payload = _object(row.get("payload"))
                    total = _object(payload.get("info")).get("total_token_usage")
                    self.copied_turns.add(digest(total) if total else string(payload.get("turn_id")))
        return self.copied_turns

    def _take(self, log: Log, line: int, row: Record) -> None:
        self.out.at(log.path, line, moment(row.get("timestamp")))
        kind, payload = row.get("type"), row.get("payload")
        if kind == "session_meta" and isinstance(payload, dict):
            base = _object(payload.get("history_base"))
            if base.get("thread_id") == payload.get("id") and base.get("end_ordinal_exclusive") in self.starts:
                self.timeline.undo_to(self.starts[base["end_ordinal_exclusive"]])
        elif "ordinal" in row:
            self.starts[row["ordinal"]] = self.out.seq
        if kind is None:  # the bare layout's header and filler
            return
        known = self.timeline.take(kind, payload) if "payload" in row else self.timeline.take_bare(row)
        if not known and (name := str(kind)[:60]) not in self.unknown:
            self.unknown.add(name)
            log.report(line, "unknown_record", f"records of type {name!r} are kept but not read", loss=False)
