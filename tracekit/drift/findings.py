"""Drift in stored runs: loads each run with its ancestors, analyses them on every core, and saves the tables."""

import gc
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from msgspec.json import decode, encode
from msgspec.structs import asdict, replace

from tracekit.drift import Analysis, Event, Rule, TaskState, analyse, task_state_at
from tracekit.drift.given import dismisses
from tracekit.drift.judged.analysis import corrections_in
from tracekit.drift.judged.state import Extracted, judged_state
from tracekit.drift.judged.verdicts import JudgedTrace, Verdict, verdicts_of
from tracekit.drift.task_state.dated import goal_binding
from tracekit.drift.task_state.project import PROJECT_FILE, project_goal
from tracekit.errors import TracekitError
from tracekit.model import Block, Trace
from tracekit.store import Store, statement
from tracekit.store.connection import Row
from tracekit.store.traces import Unread, read_traces
from tracekit.support.parallel import Workers, shared_lots
from tracekit.support.wording import plural
from tracekit.workspace import StrPath, Workspace

if TYPE_CHECKING:
    from tracekit.drift import Goal

T = TypeVar("T")
RuleFiles = Mapping[str, list[Block]]  # by run, those that its log leaves out
Lot = dict[str, list[str]]  # runs that are read together, each with its ancestors
_FEWEST_BLOCKS, _MOST_BLOCKS = 4000, 20_000  # of a lot
_WORTH_WORKERS = 12_000  # blocks
_UNREAD: tuple[Unread, ...] = ("reasoning", "tool_call", "shares", "limits")  # a call is known by its actions


@dataclass
class Findings:
    analyses: list[Analysis]
    goal_file: str | None = None

    @property
    def events(self) -> list[Event]:
        return [event for analysis in self.analyses for event in analysis.events]

    def tables(self) -> dict[str, list[Row]]:
        """The rows of each table in schemas/store/60_drift.sql and 65_judge.sql."""
        now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
        return {
            "drift_runs": [_run_row(a) | {"goal_file": self.goal_file, "analysed_at": now} for a in self.analyses],
            "drift_events": [asdict(event) for event in self.events],
            "drift_rules": [self._rule_row(a.run_id, rule) for a in self.analyses for rule in a.rules],
            "drift_rule_status": [{"run_id": a.run_id, **asdict(row)} for a in self.analyses for row in a.survival],
            "corrections": [asdict(correction) for a in self.analyses for correction in a.corrections],
            "judged_runs": [{"run_id": a.run_id, **asdict(a.judged)} for a in self.analyses if a.judged],
        }

    def _rule_row(self, run_id: str, rule: Rule) -> Row:
        row = {"run_id": run_id, **asdict(rule), "checked": rule.checked, "checks": [c.row() for c in rule.checks]}
        for internal in ("names", "score", "seq", "ended_seq"):
            del row[internal]
        return row | {"file": rule.file or self.goal_file}

    def save(self, workspace: Workspace) -> bool:
        """Replace these runs' rows. A locked store only gives a note, and False."""
        return workspace.save((analysis.run_id for analysis in self.analyses), self.tables())


def _run_row(analysis: Analysis) -> Row:
    checked = sum(rule.checked for rule in analysis.rules)
    return {
        "run_id": analysis.run_id,
        "turns": analysis.turns,
        "rules_checked": checked,
        "rules_unchecked": len(analysis.rules) - checked,
        "events": len(analysis.events),
        "episodes": analysis.episodes,
        "confirmed_episodes": analysis.confirmed_episodes,
        "after_turn_10": analysis.after_turn_10,
        "corrections": len(analysis.corrections),
    }


class _Node(NamedTuple):
    parent: str | None
    relation: str | None
    blocks: int


class Lineage:
    """Which run came from which."""

    def __init__(self, store: Store) -> None:
        self.nodes = {run_id: _Node(*rest) for run_id, *rest in store.table(statement("drift_lineage")).rows}

    def ancestors(self, run_id: str) -> list[str]:
        """The parent first, as far as the store has them."""
        chain = [run_id]
        while (parent := self.nodes[chain[-1]].parent) in self.nodes and parent not in chain:
            chain.append(str(parent))
        return chain[1:]

    def with_subagents(self, run_id: str) -> list[str]:
        def descends(other: str) -> bool:
            chain = [other, *self.ancestors(other)]
            return run_id in chain[1:] and all(
                self.nodes[run].relation == "subagent" for run in chain[: chain.index(run_id)]
            )

        return [run_id, *filter(descends, self.nodes)]

    def lots(self, run_ids: Sequence[str]) -> Iterator[Lot]:
        for lot in shared_lots(run_ids, lambda run_id: self.nodes[run_id].blocks, _FEWEST_BLOCKS, _MOST_BLOCKS):
            yield {run_id: self.ancestors(run_id) for run_id in lot}

    def workers(self, run_ids: Sequence[str]) -> Workers:
        return Workers(self._blocks(run_ids) > _WORTH_WORKERS)

    def _blocks(self, run_ids: Sequence[str]) -> int:
        return sum(self.nodes[run_id].blocks for run_id in run_ids)


def read_lot(store: Store, lot: Lot, unread: Collection[Unread] = ()) -> list[tuple[Trace, list[Trace]]]:
    """Each run with its ancestors, as `tracekit.drift.analyse` takes them: each carries its kept verdicts."""
    needed = set(lot).union(*lot.values())
    traces = {trace.run.run_id: trace for trace in read_traces(store, list(needed), unread=unread)}
    if needed - traces.keys():
        raise TracekitError("The store changed while its runs were being read. Run the command again.")
    for run_id, rows in store.table(statement("verdicts"), {"runs": list(needed)}).rows:
        verdicts = {key: decode(text, type=Verdict) for key, text in rows}
        traces[run_id] = JudgedTrace(**asdict(traces[run_id]), verdicts=verdicts)
    return [(traces[run_id], [traces[ancestor] for ancestor in ancestors]) for run_id, ancestors in lot.items()]


def load_with_ancestors(store: Store, run_id: str) -> tuple[Trace, list[Trace]]:
    return read_lot(store, {run_id: Lineage(store).ancestors(run_id)})[0]


def read_goal(goal: "Goal | StrPath | None") -> "Goal | None":
    if isinstance(goal, str | os.PathLike):
        from tracekit.drift import Goal

        return Goal.load(goal)
    return goal


def chosen_runs(workspace: Workspace, run: StrPath | Sequence[StrPath] | None) -> tuple[Lineage, list[str]]:
    named = [os.fspath(name) for name in ([run] if isinstance(run, str | os.PathLike) else run or ())]
    # A log is ingested while the store is closed. Other names are looked up while it is open, which saves opening it.
    asked = workspace.resolve_all(named) if any(os.sep in name or os.path.isfile(name) for name in named) else None
    with workspace.read() as store:
        asked, lineage = asked or workspace.resolve_all(named), Lineage(store)
    if run is None:
        return lineage, [run_id for run_id, node in lineage.nodes.items() if node.relation != "duplicate"]
    return lineage, list(dict.fromkeys(found for run_id in asked for found in lineage.with_subagents(run_id)))


def find_drift(
    workspace: Workspace,
    run: StrPath | Sequence[StrPath] | None = None,
    goal: "Goal | StrPath | None" = None,
    *,
    save: bool = True,
) -> Findings:
    """Drift in a run or in several, each with its subagents; with no run, in every run of the store."""
    loaded = read_goal(goal)
    lineage, run_ids = chosen_runs(workspace, run)
    analyses = analyse_runs(workspace, lineage, run_ids, loaded)
    findings = Findings(analyses, os.path.abspath(goal) if isinstance(goal, str | os.PathLike) else None)
    for entry in loaded.dismiss if loaded else ():
        if not any(dismisses(entry, rule) for analysis in analyses for rule in analysis.rules):
            workspace.note(f'No rule matches dismiss = "{entry}". List the rules with: tracekit drift RUN --rules')
    if older := sum(analysis.newer_rules > 0 for analysis in analyses):
        workspace.note(
            f"{plural(older, 'run')} began before some rules of {PROJECT_FILE} were written, and so "
            f"did not have them. To check those too, pass: --goal {PROJECT_FILE}"
        )
    if save:
        findings.save(workspace)
    return findings


def analyse_runs(
    workspace: Workspace, lineage: Lineage, run_ids: Sequence[str], goal: "Goal | None" = None
) -> list[Analysis]:
    """Exactly these runs, on every core when that pays."""
    return each_analysed(workspace, lineage, run_ids, goal, _analysis)


def _analysis(trace: Trace, analysis: Analysis) -> Analysis:
    return analysis


def each_analysed(
    workspace: Workspace,
    lineage: Lineage,
    run_ids: Sequence[str],
    goal: "Goal | None",
    result: Callable[[Trace, Analysis], T],
    rule_files: RuleFiles | None = None,
) -> list[T]:
    """What `result` makes of each run, in the worker that has its trace. `rule_files` replace the store's kept ones."""
    where = (workspace.readable.db, workspace.price_file)
    jobs = [
        (*where, lot, goal, result, None if rule_files is None else {run_id: rule_files[run_id] for run_id in lot})
        for lot in lineage.lots(run_ids)
    ]
    with lineage.workers(run_ids) as workers:
        results = dict(workers.map(_analyse_job, jobs))
    return [each for index in range(len(jobs)) for each in results[index]]


def _analyse_job(
    db: StrPath,
    prices: StrPath | None,
    lot: Lot,
    goal: "Goal | None",
    result: Callable[[Trace, Analysis], T],
    rule_files: RuleFiles | None,
) -> list[T]:
    with Workspace(db, prices, note=lambda _: None).read() as store:
        runs = read_lot(store, lot, _UNREAD)
        rule_files = _kept_rule_files(store, runs) if rule_files is None else rule_files
    gc.disable()  # an analysis makes many small objects and no cycles worth the scanning
    try:
        return [result(trace, _analysed(trace, above, goal, rule_files[trace.run.run_id])) for trace, above in runs]
    finally:
        gc.enable()


def _analysed(trace: Trace, ancestors: list[Trace], goal: "Goal | None", rule_files: list[Block]) -> Analysis:
    whole = replace(trace, blocks=[*rule_files, *trace.blocks]) if rule_files else trace
    goal, newer = (goal, 0) if goal else goal_binding(whole, ancestors)
    return replace(analyse(whole, ancestors, goal), corrections=corrections_in(trace), newer_rules=newer)


def _kept_rule_files(store: Store, runs: list[tuple[Trace, list[Trace]]]) -> RuleFiles:
    """What `tracekit rules` took from the repository for each top-level run. Its subagents loaded the same."""
    tops = {trace.run.run_id: (trace, *above)[-1].run for trace, above in runs}
    wanted = encode([top.run_id for top in tops.values()]).decode()
    kept = defaultdict(list)
    for run_id, name, _, text in store.table(statement("rules_kept"), {"runs": wanted}).rows:
        kept[run_id].append((name, text))
    return {
        run_id: [unlogged_rule_file(f"{top.cwd}/{name}", text, name) for name, text in kept[top.run_id]]
        for run_id, top in tops.items()
    }


def unlogged_rule_file(path: str, text: str, source: str) -> Block:
    """As if the log opened with it."""
    return Block(0, "rule_file", "memory", text, 0, 0, path, pinned=True, file=source)


def find_task_state(
    workspace: Workspace, run: StrPath, at: int | None = None, goal: "Goal | StrPath | None" = None
) -> TaskState:
    """The task state that turn `at` began with, by default the state at the end of the run."""
    return find_judged_state(workspace, run, at, goal)[0]


def find_judged_state(
    workspace: Workspace, run: StrPath, at: int | None = None, goal: "Goal | StrPath | None" = None
) -> tuple[TaskState, Extracted | None]:
    """The task state, and the part of it that is a judge's."""
    loaded, run_id = read_goal(goal), workspace.resolve(run)
    with workspace.read() as store:
        trace, ancestors = load_with_ancestors(store, run_id)
    turns = [call.turn or 0 for call in trace.turns]
    if at is not None and at not in turns:
        span = f"turns {turns[0]} to {turns[-1]}" if turns else "no turns"
        raise TracekitError(f"There is no turn {at}: {run_id} has {span}. Leave the turn out for the state at the end.")
    loaded = loaded or project_goal(trace.run.cwd)
    state = task_state_at(trace, ancestors, loaded, at=at)
    if not any(map(verdicts_of, (trace, *ancestors))):
        return state, None
    seq = next((call.seq for call in trace.turns if call.turn == at), sys.maxsize)
    return judged_state(state, trace, ancestors, analyse(trace, ancestors, loaded).rules, seq, loaded)
