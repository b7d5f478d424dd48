"""The judge on stored runs. It only adds verdicts to the store: every later analysis finds them there."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.json import encode

from tracekit.drift import TaskState
from tracekit.drift.findings import Findings, Lineage, chosen_runs, find_drift, find_judged_state, read_goal, read_lot
from tracekit.drift.judged.state import Extracted
from tracekit.drift.task_state.dated import goal_binding
from tracekit.judge.asking import Asker, Gap, Progress, Receipt
from tracekit.judge.questions import Topic
from tracekit.judge.review import review
from tracekit.judge.settings import Judge
from tracekit.store import statement
from tracekit.store.connection import Row
from tracekit.workspace import StrPath, Workspace

if TYPE_CHECKING:
    from tracekit.drift import Goal


def judge_runs(
    workspace: Workspace,
    judge: Judge,
    run: StrPath | Sequence[StrPath] | None = None,
    goal: "Goal | StrPath | None" = None,
    *,
    progress: Progress = lambda _: None,
) -> Receipt:
    """Ask about what has no verdict yet, in runs as `find_drift` takes them, and in the messages of their ancestors."""
    loaded = read_goal(goal)
    with Asker(workspace, judge, progress) as asker:
        lineage, run_ids = chosen_runs(workspace, run)
        if not judge.dry_run and (judge.answers or not judge.questions):
            with workspace.write():  # a store that is held must fail before anything is spent
                pass
        with_ancestors = (found for run_id in run_ids for found in (*reversed(lineage.ancestors(run_id)), run_id))
        _review_all(workspace, asker, "dialogue", lineage, list(dict.fromkeys(with_ancestors)), loaded)
        if judge.actions or asker.filed(""):
            _review_all(workspace, asker, "actions", lineage, run_ids, loaded)
    return asker.receipt


def _review_all(
    workspace: Workspace, asker: Asker, topic: Topic, lineage: Lineage, run_ids: list[str], goal: "Goal | None"
) -> None:
    """The store is closed while a model thinks. An answer that was paid for is kept at once."""
    for lot in lineage.lots(run_ids):
        with workspace.read() as store:
            runs = read_lot(store, lot)
        rows: dict[tuple[str, str], Row] = {}
        for trace, ancestors in runs:
            run_id = trace.run.run_id
            for verdicts in review(asker, topic, trace, ancestors, goal or goal_binding(trace, ancestors)[0]):
                for key, verdict in verdicts.items():
                    rows[run_id, key] = {"run_id": run_id, "about": key, "verdict": encode(verdict).decode()}
                if not asker.judge.uses_files:
                    _keep(workspace, lineage, list(rows.values()))
                    rows = {}
        _keep(workspace, lineage, list(rows.values()))


def _keep(workspace: Workspace, lineage: Lineage, rows: list[Row]) -> None:
    """The findings of these runs and of those below them are then out of date."""
    if not rows:
        return
    with workspace.write() as store, store.transaction():
        present = set(store.column("SELECT run_id FROM internal.runs"))  # `forget` may have come between
        rows = [row for row in rows if row["run_id"] in present]
        store.run(statement("verdicts_replaced"), {"rows": encode(rows).decode()})
        store.insert("internal.verdicts", rows)
        judged = {row["run_id"] for row in rows}
        stale = (run_id for run_id in lineage.nodes if not judged.isdisjoint((run_id, *lineage.ancestors(run_id))))
        store.delete("drift_runs", "run_id", stale)


@dataclass(kw_only=True)
class JudgedFindings(Findings):
    receipt: Receipt

    @property
    def gaps(self) -> list[Gap]:
        return self.receipt.gaps


def judge_drift(
    workspace: Workspace,
    judge: Judge,
    run: StrPath | Sequence[StrPath] | None = None,
    goal: "Goal | StrPath | None" = None,
    *,
    progress: Progress = lambda _: None,
) -> JudgedFindings:
    """`judge_runs`, then `find_drift`."""
    run = workspace.resolve(run) if isinstance(run, str | os.PathLike) else run  # `latest` may change meanwhile
    receipt = judge_runs(workspace, judge, run, goal, progress=progress)
    found = find_drift(workspace, run, goal, save=not judge.dry_run)
    return JudgedFindings(**vars(found), receipt=receipt)


@dataclass
class JudgedState:
    state: TaskState
    extracted: Extracted | None  # the part of it that is the judge's
    receipt: Receipt


def judge_task_state(
    workspace: Workspace,
    judge: Judge,
    run: StrPath,
    at: int | None = None,
    goal: "Goal | StrPath | None" = None,
    *,
    progress: Progress = lambda _: None,
) -> JudgedState:
    """`judge_runs`, then `find_task_state`."""
    run_id = workspace.resolve(run)
    receipt = judge_runs(workspace, judge, run_id, goal, progress=progress)
    return JudgedState(*find_judged_state(workspace, run_id, at, goal), receipt)
