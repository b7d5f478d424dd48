"""Runs jobs over many runs on every core. Each worker reads its own runs, so no trace crosses between processes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tracekit.drift.findings import Lineage, Lot
from tracekit.errors import TracekitError
from tracekit.simulate.subject import Subject, read_subjects
from tracekit.store import statement
from tracekit.store.connection import Row
from tracekit.support.parallel import Workers, cores, lots, shared_lots
from tracekit.workspace import StrPath, Workspace

if TYPE_CHECKING:
    from tracekit.drift import Goal

T = TypeVar("T")
Progress = Callable[[int, int], None]  # pieces of work done, and in all
_FEWEST_BLOCKS, _MOST_BLOCKS = 4000, 11_000  # at which a lot ends
_TOGETHER_BLOCKS = 16_000  # of one place; with the rest of its lot, this bounds a worker's memory
_NEAR_BLOCKS = 100_000  # runs that lie further apart in the store are slow to read together


class RunIds(list[str]):
    """Whole ids. Looking each up as a name would add up over the thousands that a selection may give."""


class Runner:
    def __init__(self, workspace: Workspace, runs: Sequence[StrPath] | None, goal: "Goal | None" = None) -> None:
        self.workspace, self.goal = workspace, goal
        named = runs if runs is None or isinstance(runs, RunIds) else workspace.resolve_all(runs)
        with workspace.read() as store:
            self.known: dict[str, Row] = {row["run_id"]: row for row in store.rows(statement("replayable"))}
            self._lineage = Lineage(store)
        if not self.known:
            raise TracekitError("The store has no run with turns to replay. Add some with: tracekit ingest PATH")
        if idle := [run_id for run_id in named or () if run_id not in self.known]:
            raise TracekitError(f"The run {idle[0]} has no turns of its own, so there is nothing to replay.")
        self.run_ids = list(self.known) if named is None else named
        self._groups = [[run_id] for run_id in self.known]  # in the store's order; a lot takes each whole

    def models(self) -> list[str]:
        with self.workspace.read() as store:
            return [row["model"] for row in store.rows(statement("turn_models"), {"runs": self.run_ids})]

    def keep_together(self, place: Callable[[Row], Hashable]) -> None:
        """From now on, runs of one place share a lot, as far as they fit and lie near each other in the store."""
        self._groups, most = [], min(max(self._blocks(self.run_ids) // (2 * cores()), _FEWEST_BLOCKS), _TOGETHER_BLOCKS)
        for near in lots(self.known, lambda run_id: self._blocks([run_id]), _NEAR_BLOCKS):
            by_place = defaultdict(list)
            for run_id in near:
                by_place[place(self.known[run_id])].append(run_id)
            for runs in by_place.values():
                runs.sort(key=lambda run_id: self.known[run_id]["started_at"] or datetime.max)
                self._groups += lots(runs, lambda run_id: self._blocks([run_id]), most)

    def lots(self, run_ids: Sequence[str]) -> list[list[str]]:
        """Runs that are read together, the largest lot first. Neighbours in the store share its compressed pages."""
        chosen = set(run_ids)
        groups = [kept for group in self._groups if (kept := [run_id for run_id in group if run_id in chosen])]
        found = shared_lots(groups, self._blocks, _FEWEST_BLOCKS, _MOST_BLOCKS)
        return sorted(([run_id for group in lot for run_id in group] for lot in found), key=self._blocks, reverse=True)

    def _blocks(self, run_ids: Iterable[str]) -> int:
        return sum(self.known[run_id]["blocks"] for run_id in run_ids)

    def each(
        self,
        jobs: Sequence[Callable[[Subject], T]],
        run_ids: Sequence[str] | None = None,
        *,
        in_parallel: bool = True,
        progress: Progress = lambda *_: None,
    ) -> list[dict[str, T]]:
        """Each job's result for each of the chosen runs. For other `run_ids` the goal does not apply."""
        workspace, goal = self.workspace, self.goal if run_ids is None else None
        found = self.lots(self.run_ids if run_ids is None else run_ids)
        chosen = [{run_id: self._lineage.ancestors(run_id) for run_id in lot} for lot in found]
        work = [(workspace.readable.db, workspace.price_file, lot, goal, job) for lot in chosen for job in jobs]
        results: list[dict[str, T]] = [{} for _ in jobs]
        with Workers(in_parallel) as workers:
            for done, (index, by_run) in enumerate(workers.map(_work, work), 1):
                results[index % len(jobs)].update(by_run)
                progress(done, len(work))
        # In one order whichever worker came first, so that sums of dollars are the same to the last digit.
        return [dict(sorted(by_run.items())) for by_run in results]


def _work(db: Path, prices: StrPath | None, lot: Lot, goal: "Goal | None", job: Callable[[Subject], T]) -> dict[str, T]:
    workspace = Workspace(db, prices, note=lambda _: None)
    return {subject.run.run_id: job(subject) for subject in read_subjects(workspace, lot, goal)}
