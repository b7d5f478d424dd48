"""What the memory policy can draw on: the task states with which earlier runs ended, or the user's own table."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from operator import itemgetter
from pathlib import Path

from tracekit.policies import Policy
from tracekit.policies.memory import MemoryItem, recallable
from tracekit.policies.memory_table import read_memory_table
from tracekit.policies.replay.intent import Intent
from tracekit.simulate.runner import Runner
from tracekit.simulate.subject import Subject

EARLIER_RUNS = 30  # the newest earlier runs in scope that one run recalls from


class Recall:
    def __init__(self, runner: Runner, policies: Iterable[Policy]) -> None:
        settings = {policy.memory for policy in policies if policy.memory and policy.memory.enabled}
        self.tables = {path: read_memory_table(Path(path).expanduser()) for s in settings if (path := s.database)}
        self.sources: dict[tuple[str, str], list[str]] = {}  # by scope and run, the runs that it recalls from
        for scope in {each.scope for each in settings if each.database is None}:
            self._find_sources(runner, scope)
        if self.sources:
            runner.keep_together(itemgetter("project"))
        # A run that is read in the same lot needs no pass of its own, unless a goal file would colour its state.
        lots = runner.lots(runner.run_ids) if runner.goal is None else []
        lot_of = {run_id: number for number, lot in enumerate(lots) for run_id in lot}
        needed = {
            earlier
            for (_, run_id), found in self.sources.items()
            for earlier in found
            if earlier not in lot_of or lot_of[earlier] != lot_of[run_id]
        }
        self.items = runner.each([_remembered], sorted(needed))[0]

    def _find_sources(self, runner: Runner, scope: str) -> None:
        ended: defaultdict[str | None, list[tuple[datetime, str]]] = defaultdict(list)
        for row in runner.known.values():
            if row["top_level"] and row["ended_at"] and (place := row["project"] if scope == "project" else scope):
                ended[place].append((row["ended_at"], row["run_id"]))
        for runs in ended.values():
            runs.sort()
        for run_id in runner.run_ids:
            row = runner.known[run_id]
            runs = ended[row["project"] if scope == "project" else scope]
            end = bisect_left(runs, (row["started_at"], "")) if row["started_at"] else 0
            self.sources[scope, run_id] = [earlier for _, earlier in runs[max(0, end - EARLIER_RUNS) : end]]

    def for_run(self, subject: Subject, policy: Policy) -> list[MemoryItem]:
        settings, run = policy.memory, subject.run
        if settings is None or not settings.enabled:
            return []
        if settings.database:
            items = self.tables[settings.database]
        else:
            items = []
            for earlier in self.sources[settings.scope, run.run_id]:
                items += self.items[earlier] if earlier in self.items else _lessons(subject.beside[earlier])
        return recallable(items, settings.scope, run.cwd, run.started_at)


def _remembered(subject: Subject) -> list[MemoryItem]:
    return _lessons(subject.intent)


def _lessons(intent: Intent) -> list[MemoryItem]:
    run = intent.trace.run
    return [
        MemoryItem(f"{run.run_id}:{number}", run.cwd or "", kind, content, run.ended_at or datetime.max)
        for number, (kind, content) in enumerate(intent.lessons())
    ]
