"""What an importer is given, and what it must offer."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, Protocol, TypeVar

from tracekit.importers import jsonl
from tracekit.importers.builder import TraceBuilder
from tracekit.importers.fields import Record, digest, fingerprint, string
from tracekit.importers.texts import Texts
from tracekit.model import Issue, Run, Trace

# What reading a record of an unexpected shape raises.
BAD_SHAPE = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)
MAX_ISSUES = 1000  # listed per log
HEAD_LINES = 2000  # how far into a log anything looks ahead


@dataclass(frozen=True)
class Options:
    """How the user asked for a log to be read. Stored with the log, so that a rebuild reads it the same way."""

    mapping: str | None = None  # the text of a field mapping
    tokenizer: str | None = None


@dataclass
class Log:
    """One log as UTF-8 JSON Lines. A JSON document is one record; a top-level array gives a record per element."""

    path: str  # where the user had it; the file may be gone
    open: Callable[[], IO[bytes]]
    size: int = 0
    options: Options = field(default_factory=Options)
    issues: list[Issue] = field(default_factory=list)
    first_line: int = 1  # the number of the line at which `open` begins
    next_line: int | None = None  # once it is read to its end, and if that is the end of a line

    @property
    def name(self) -> str:
        return log_name(self.path)

    def report(self, line: int | None, code: str, message: str, *, loss: bool = True) -> None:
        if len(self.issues) < MAX_ISSUES:
            self.issues.append(Issue(self.path, line, code, message, loss))
        elif len(self.issues) == MAX_ISSUES:
            self.issues.append(Issue(self.path, line, "more_issues", "trouble from this line on is not listed"))

    def report_shape(self, line: int, error: Exception) -> None:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        self.report(line, "bad_record", f"a record of an unexpected shape was skipped: {cause[:120]}")

    def records(self, lines: int | None = None) -> Iterator[tuple[int, Record]]:
        """Each record with its line. What cannot be read is reported and passed over."""
        number, line = self.first_line - 1, None
        with self.open() as stream:
            for number, line in enumerate(islice(jsonl.lines(stream), lines), self.first_line):
                if line is None:
                    self.report(number, "line_too_long", f"longer than the limit of {jsonl.MAX_LINE_BYTES >> 20} MiB")
                    continue
                try:
                    value = jsonl.decode(line)
                except (ValueError, RecursionError):
                    value = None
                if type(value) is dict:
                    yield number, value
                elif not line.isspace():
                    yield from self._salvage(number, line)
        self.next_line = number + 1 if line and line.endswith(b"\n") else None

    def _salvage(self, number: int, line: bytes) -> Iterator[tuple[int, Record]]:
        found, cause = jsonl.parse(line)
        if cause and line.endswith(b"\n"):
            self.report(number, "bad_json", f"not valid JSON: {cause}")
        elif cause:
            self.report(number, "cut_line", "the last line is cut off; ingest again once it is written")
        for value in found:
            if type(value) is dict:
                yield number, value
            elif not cause:
                self.report(number, "bad_record", "a JSON value that is not an object")

    def peek(self, lines: int | None = None) -> Iterator[tuple[int, Record]]:
        """The records, for a look ahead that reports nothing."""
        return Log(self.path, self.open).records(lines)

    def first(self, wanted: Callable[[Record], bool]) -> Record:
        """The first such record, or an empty one."""
        return next((record for _, record in self.peek() if wanted(record)), {})

    def head(self, limit: int = 1) -> list[Record]:
        return [record for _, record in islice(self.peek(HEAD_LINES), limit)]


def log_name(path: str) -> str:
    """A log's file name without its extensions: what users type for RUN."""
    name = PurePath(path).name
    for suffix in (".gz", ".zst", ".zstd"):
        name = name.removesuffix(suffix)
    return PurePath(name).stem


@dataclass
class Overlap:
    """Knows the records that an earlier log had too. Repeats within a log are no overlap."""

    earlier: Counter[str] = field(default_factory=Counter)
    times: set[int] = field(default_factory=set)  # of the earlier records
    of_last: Counter[str] = field(default_factory=Counter)

    def new_in(self, log: Log) -> Iterator[tuple[int, Record]]:
        here: Counter[str] = Counter()
        for line, record in log.records():
            self.times.add(_time_of(record))
            if self._is_new(record, here):
                yield line, record
        for key, copies in here.items():  # `|=` would scan all of `earlier` for each log
            self.earlier[key] = max(self.earlier[key], copies)

    def new_in_last(self, log: Log) -> Iterator[tuple[int, Record]]:
        """It is usually the largest, and no later log needs its digests."""
        if not self.times:
            return log.records()
        times, here = self.times, self.of_last
        return ((n, row) for n, row in log.records() if _time_of(row) not in times or self._is_new(row, here))

    def _is_new(self, record: Record, here: Counter[str]) -> bool:
        key = digest(record)
        here[key] += 1
        return here[key] > self.earlier.get(key, 0)


def _time_of(record: Record) -> int:
    return fingerprint(string(record.get("timestamp")))


def merged(logs: Sequence[Log], overlap: Overlap | None = None) -> Iterator[tuple[Log, int, Record]]:
    """The records of several logs in the order given, less those that an earlier log had too.

    Copies, backups and overlapping pieces of one log thus read as that log.
    """
    overlap = overlap or Overlap()
    for log in logs:
        for line, record in overlap.new_in_last(log) if log is logs[-1] else overlap.new_in(log):
            yield log, line, record


class Follower(Protocol):
    """Takes records one by one. Its state can be pickled, and depends on no later record but those of a log's head."""

    def follow(self, log: Log, line: int, record: Record) -> None: ...


F = TypeVar("F", bound=Follower)


@dataclass(frozen=True)
class Reading:
    """One pass of an importer over a family of logs."""

    logs: Sequence[Log]  # largest first
    texts: Callable[[], Texts] = Texts

    def builder(self, run: Run) -> TraceBuilder:
        return TraceBuilder(run, self.texts())

    def follow(self, logs: Sequence[Log], begin: Callable[[], F]) -> F:
        """A follower that has taken the merged logs. Ingest may take up one that it saved before the last log grew."""
        follower = begin()
        for log, line, record in merged(logs):
            follower.follow(log, line, record)
        return follower


@dataclass(frozen=True)
class Format:
    """One kind of log.

    `recognise` sees a log's first records. It returns None for a log of another kind, else the log's keys. Logs that
    share a key, or that yield the same run id, are a family: `read` gets them together, and gets them all again when
    one changes. So `read` must depend on nothing but its logs, and copies of one log must give the same ids.
    """

    recognise: Callable[[list[Record], Log], Iterable[str] | None]
    read: Callable[[Reading], Iterable[Trace]]
    # Applied to every record before the log is kept or read: the place to drop HTTP headers.
    scrub: Callable[[Record], Record] | None = None
    repeats_history: bool = False  # each record holds the conversation so far
    # Where one record holds many runs: the parts that can each stand as a record, with the group that each belongs to.
    # Forgetting a run removes the groups of its calls.
    pieces: Callable[[Record], Iterable[tuple[str, Record]]] | None = None
    # Where a client keeps its logs on this machine. Never a folder that also holds its logins.
    places: Callable[[], list[Path]] = list
    # When the start of a run is forgotten, records that set up the later ones stay, and those that may repeat it go.
    is_header: Callable[[Record], bool] = lambda record: False
    restates: Callable[[Record], bool] = lambda record: False
    # Where one document holds a whole session: its records, each to be kept on a line. None for any other record.
    unfold: Callable[[Record], list[Record] | None] | None = None
    # Where a log is a snapshot of rows that change in place: a row's id, and a number that rises when it changes.
    # Of an earlier snapshot, only the rows that no later one replaces are kept.
    version: Callable[[Record], tuple[str, int]] | None = None
