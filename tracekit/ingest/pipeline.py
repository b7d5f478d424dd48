"""`tracekit ingest`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tracekit.cost.pricing import PriceBook
from tracekit.errors import TracekitError
from tracekit.importers.log import Options
from tracekit.ingest.discover import Discovery, printable
from tracekit.ingest.intake import Seen, take_in
from tracekit.ingest.inventory import stored_issues
from tracekit.ingest.kept import paths_of
from tracekit.ingest.session import PurgeError, Session, session
from tracekit.model import Issue
from tracekit.store import Store, loading, purge
from tracekit.support import tokenizer
from tracekit.support.folder import StoreFolder
from tracekit.support.parallel import Workers

# Told the stage, and the bytes done and to do; a stage with no measure has 0 to do.
Progress = Callable[[str, int, int], None]

_PARALLEL_FROM_BYTES = 4 << 20


@dataclass
class Receipt:
    store: str
    files: int = 0
    files_unchanged: int = 0
    files_skipped: int = 0
    runs_added: int = 0
    calls_added: int = 0
    runs_forgotten: int = 0  # met again and left out
    rebuilt: bool = False
    issues: list[Issue] = field(default_factory=list)  # of all the files named, unchanged ones included

    @property
    def lossless(self) -> bool:
        return not any(issue.loss for issue in self.issues)


def ingest(
    folder: StoreFolder,
    paths: Sequence[Path],
    prices: PriceBook,
    options: Options,
    progress: Progress,
    *,
    rebuild: bool,
) -> Receipt:
    """Add the logs under `paths`. A store from an earlier version is rebuilt, asked or not."""
    found = Discovery(paths, folder)
    if paths and not found.stamps:
        raise _no_logs(paths, found.issues)
    if options.tokenizer:
        tokenizer.counter(options.tokenizer)
    with session(
        folder, lambda: progress("Waiting for another ingest", 0, 0), rebuild=rebuild, stamps=found.stamps
    ) as work:
        receipt = Receipt(str(folder.db), len(found.stamps), rebuilt=bool(work.before.meta) and not work.before.current)
        jobs = _changed(work, found, options)
        receipt.files_unchanged = len(found.stamps) - len(jobs)
        _read(work, jobs, progress)
        named = set(map(printable, found.stamps))
        no_logs = sorted(named - paths_of(work.logs.values()))
        skipped = [seen for path in no_logs if (seen := work.files.get(path) or work.before.seen(path)) and seen.issues]
        if paths and len(skipped) == len(named):
            raise _no_logs(paths, [issue for file in skipped for issue in file.issues] + found.issues)
        receipt.files_skipped, receipt.runs_forgotten = len(skipped), len(work.erased)
        issues = work.before.issues
        if jobs or work.notices or not work.before.current or purge.DUE in work.before.meta:
            progress("Writing", 0, 0)
            issues = work.in_store(lambda store: _write(store, work, prices, receipt))
    said = {(issue.file, issue.code) for issue in work.notices}
    receipt.issues = sorted(
        [*(i for i in issues if i.file in named and (i.file, i.code) not in said), *found.issues, *work.notices],
        key=lambda issue: (issue.file, issue.line or 0),
    )
    return receipt


def _changed(work: Session, found: Discovery, asked: Options) -> list[tuple[StoreFolder, str, str, Options]]:
    jobs = []
    for path, stamp in found.stamps.items():
        before = work.before.seen(printable(path)) or Seen(path, "", asked, [])
        options = Options(asked.mapping or before.options.mapping, asked.tokenizer or before.options.tokenizer)
        retry = not work.before.current and bool(before.issues)
        if retry or (stamp, options) != (before.stamp, before.options):
            jobs.append((work.folder, path, stamp, options))
    return sorted(jobs, key=lambda job: -_size(job[2]))


def _size(stamp: str) -> int:
    return int(stamp.partition(":")[0])


def _read(work: Session, jobs: list[tuple[StoreFolder, str, str, Options]], progress: Progress) -> None:
    done, total = 0, sum(_size(job[2]) for job in jobs)
    with Workers(worthwhile=total >= _PARALLEL_FROM_BYTES or bool(work.unread)) as workers:
        for index, taken in workers.map(take_in, [(*job, work.held_by(printable(job[1]))) for job in jobs]):
            work.add(*taken)
            progress("Copying", done := done + _size(jobs[index][2]), total)
        work.read(workers, lambda done, total: progress("Reading", done, total))


def _write(store: Store, work: Session, prices: PriceBook, receipt: Receipt) -> list[Issue]:
    runs, calls = loading.counts(store) if work.before.current else (0, 0)
    work.write(store, prices)
    now = loading.counts(store)
    receipt.runs_added, receipt.calls_added = now[0] - runs, now[1] - calls
    issues = stored_issues(store)
    try:
        work.purge(store)
    except PurgeError as error:
        work.notices.append(Issue(receipt.store, None, "not_purged", str(error), loss=False))
    return issues


def _no_logs(paths: Sequence[Path], issues: list[Issue]) -> TracekitError:
    where = ", ".join(map(str, paths))
    issues = sorted(issues, key=lambda issue: not issue.loss)
    causes = [f"  {issue}" for issue in issues[:10]]
    step = "Name a client's or a harness's log or a folder of them, or give no PATH for the clients' own folders."
    return TracekitError("\n".join([f"Found no logs in {where}{':' if causes else '.'}", *causes, step]))
