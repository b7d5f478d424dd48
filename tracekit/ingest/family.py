"""Reads a family of logs, those that must be understood together, into one batch of staged rows."""

import gc
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tracekit import importers
from tracekit.cost import ledger
from tracekit.importers.log import BAD_SHAPE, Log, log_name
from tracekit.ingest import summaries
from tracekit.ingest.checkpoints import Checkpoints, ResumingReading
from tracekit.ingest.erase import Forgotten, ban_on, erase_runs, is_forgotten, own_files
from tracekit.ingest.kept import ROWS, Kept, distinct_logs, paths_of, without_prefixes
from tracekit.ingest.rescue import Rescued, is_recovered, reconcile, rows_only
from tracekit.ingest.snapshots import without_replaced
from tracekit.ingest.staging import StagedTexts, Staging
from tracekit.model import Trace
from tracekit.store.loading import TIMELINE_TABLES, Contents
from tracekit.support import tokenizer
from tracekit.support.folder import StoreFolder


@dataclass
class Batch:
    number: int
    logs: list[Kept]
    longest_row: int
    outdated: Contents  # what the store holds under this number and has to give up
    rewritten: bool = False  # something forgotten was taken out, so its logs need reading again
    erased: Forgotten = field(default_factory=dict)  # the forgotten runs that it held
    erased_records: set[str] = field(default_factory=set)
    harmed: set[str] = field(default_factory=set)  # other runs that lost records with them


def families(logs: Iterable[Kept]) -> list[list[Kept]]:
    """The logs grouped so that any two with a key in common are together."""
    logs = list(logs)
    by_key = _by_key(logs)
    found, placed = [], set()
    for first in logs:
        family, pending = [], [first]
        while pending:
            kept = pending.pop()
            if kept.log_id not in placed:
                placed.add(kept.log_id)
                family.append(kept)
                pending += (other for key in kept.keys for other in by_key.pop(key, ()))
        if family:
            found.append(family)
    return found


def _by_key(logs: Iterable[Kept]) -> defaultdict[str, list[Kept]]:
    by_key = defaultdict(list)
    for kept in logs:
        for key in kept.keys:
            by_key[key].append(kept)
    return by_key


def read_family(folder: StoreFolder, stored: Contents, family: list[Kept], forgotten: Forgotten) -> Batch:
    """`stored` is the batch that the family is to fill: a new one, or that of its last reading."""
    gc.disable()  # the records hold no cycles, and scanning them again and again costs a fifth of the time
    try:
        with Staging(folder.scratch, stored) as staging:
            batch = _read(folder, staging, StagedTexts(staging), family, forgotten)
    finally:
        gc.enable()
    for kept in batch.logs:
        kept.batch = batch.number
    return batch


def _read(folder: StoreFolder, staging: Staging, texts: StagedTexts, copies: list[Kept], forgotten: Forgotten) -> Batch:
    whole = without_replaced(without_prefixes([kept for kept in copies if kept.format != ROWS], folder), folder)
    family = list(zip(whole, distinct_logs(whole, folder), strict=True))
    checkpoints = Checkpoints(folder, family, staging)
    traces = list(_traces(family, texts, checkpoints))
    saved = [(kept, Rescued.of(kept, folder)) for kept in copies if kept.format == ROWS]
    if is_recovered((one for _, one in saved), traces):
        saved = []
    leaving = [one.trace for _, one in saved if is_forgotten(one.trace, forgotten)]
    saved = [(kept, one) for kept, one in saved if not is_forgotten(one.trace, forgotten)]
    rescued, fresh = reconcile([one for _, one in saved], traces)
    erasure = erase_runs(folder, family, traces, forgotten)
    lost = sorted({path for _, one in saved for path in one.lost})
    issues = [*(issue for _, log in family for issue in log.issues), *(rows_only(path, loss=False) for path in lost)]
    staging.rows("issues", list(dict.fromkeys(issues)))
    kept_at = {log.path: kept for kept, log in family}
    sources = [own_files(trace) for trace in fresh]
    idle = _by_key(kept_at[path] for path in kept_at.keys() - set().union(*sources))
    for trace, files in zip(fresh, sources, strict=True):
        own = [kept_at[file] for file in files if file in kept_at]
        own += idle[f"{trace.run.client}:{trace.run.run_id}"]  # a log that adds nothing still stands for its run
        _stage(staging, trace, paths_of(own), files - {""})
    for one in rescued:
        one.restage(texts)
        _stage(staging, one.trace, set(one.paths), set())
    logs = erasure.logs + [kept for kept, _ in saved]
    batch = Batch(
        staging.stored.batch, logs, staging.longest_row, staging.stored - staging.contents, harmed=erasure.harmed
    )
    leaving += (trace for trace in traces if trace.run.run_id in erasure.runs)
    batch.erased = {trace.run.run_id: forgotten[ban_on(trace, forgotten) or ""] for trace in leaving}
    batch.rewritten = bool(leaving) or erasure.logs != whole
    if batch.rewritten:
        batch.erased_records = summaries.uuids(whole, folder) - summaries.uuids(erasure.logs, folder)
    else:
        checkpoints.keep()
    return batch


def _traces(family: list[tuple[Kept, Log]], texts: StagedTexts, checkpoints: Checkpoints) -> Iterator[Trace]:
    named = next((kept.options.tokenizer for kept, _ in family if kept.options.tokenizer), None)
    texts.tokenizer = tokenizer.counter(named) if named else None
    taken: set[str] = set()
    for name in importers.MODULES:
        chosen = [(kept, log) for kept, log in family if kept.format == name]
        if not chosen:
            continue
        reading = ResumingReading([log for _, log in chosen], lambda: texts, checkpoints=checkpoints)
        try:
            traces = list(importers.format_named(name).read(reading))
        except BAD_SHAPE as error:  # the copies are kept, so a later importer can still read them
            for log in reading.logs:
                log.report(None, "unreadable_log", f"it looks like {name} but cannot be read as that: {error!r:.200}")
            continue
        keys = set()
        for trace in traces:
            run = trace.run
            keys |= {f"run:{run.run_id}", f"{name}:{run.run_id}"}
            if run.relation == "fork":
                keys.add(f"{name}:{run.parent_run_id}")
            if run.run_id in taken:  # a harness log that names its run after the client's session
                run.run_id = f"{run.run_id}~{name}"
            taken.add(run.run_id)
            ledger.prepare(trace)
            yield trace
        # One log is enough to bring the whole family into any other that meets these runs.
        chosen[0][0].keys = sorted(keys.union(chosen[0][0].keys))


def _stage(staging: Staging, trace: Trace, paths: set[str], files: set[str]) -> None:
    staging.rows("runs", [trace.run], paths=sorted(paths | files), names=sorted(set(map(log_name, paths))))
    for table in TIMELINE_TABLES:
        staging.rows(table, getattr(trace, table), run_id=trace.run.run_id)
