"""Gathers what the report of one run shows."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tracekit.drift import Analysis
from tracekit.drift.findings import find_drift
from tracekit.policies import Policy
from tracekit.report.chains import Chain, Link, chains, correction_links
from tracekit.report.citations import Citation
from tracekit.report.quotes import judge_names, quote
from tracekit.report.replays import Replays, replay
from tracekit.report.spending import Spending, spending
from tracekit.report.timeline import Timeline, timeline
from tracekit.report.transcript import TurnText, transcript
from tracekit.runs.costliest import CostlyTurn, costliest_turns
from tracekit.store import statement
from tracekit.store.connection import Row
from tracekit.store.names import short_ids
from tracekit.store.traces import read_trace
from tracekit.workspace import Workspace

if TYPE_CHECKING:
    from tracekit.drift import Goal


@dataclass
class RunReport:
    run: Row
    names: dict[str, str]  # short names of the run and its subagents
    spending: Spending
    subagents: list[Row]  # the costliest first
    analyses: list[Analysis]  # of the run, then of its subagents
    chains: list[Chain]
    corrections: list[list[Link]]
    timeline: Timeline
    costliest_turns: list[CostlyTurn]
    replays: Replays | None  # None for a run with no turns
    transcript: list[TurnText] | None
    subagent_transcripts: dict[str, list[TurnText]]  # by name, of those that a chain cites

    @property
    def name(self) -> str:
        return self.names[self.run["run_id"]]

    @property
    def judges(self) -> str:
        """Empty when no judge has read the run."""
        return judge_names(analysis.judged.judged_by for analysis in self.analyses if analysis.judged)

    def badges(self, subagent: str | None) -> dict[int, dict[int, str]]:
        """For each turn that drifted, the numbers of its chains with their confidence."""
        found: defaultdict[int, dict[int, str]] = defaultdict(dict)
        for number, chain in enumerate(self.chains, 1):
            for event in chain.events if chain.subagent == subagent else ():
                found[event.turn].setdefault(number, event.confidence)
        return found


def gather_run(
    workspace: Workspace, run_id: str, policies: Mapping[str, Policy] | None, goal: "Goal | None", *, with_text: bool
) -> RunReport:
    analyses = find_drift(workspace, run_id, goal, save=False).analyses
    run_ids = [analysis.run_id for analysis in analyses]
    with workspace.read() as store:
        runs = {row["run_id"]: row for row in store.rows(statement("report_runs"), {"runs": run_ids})}
        trace = read_trace(store, run_id, results=with_text)
        spent = spending(store, run_id, targets=with_text)
        estimates = store.rows(statement("report_estimates"), {"run": run_id})
        costliest = costliest_turns(store, trace)
        short = short_ids(store)
        last_goal = store.column("SELECT goal_file FROM drift_runs WHERE run_id = $run", {"run": run_id})
    if goal is None and any(last_goal):
        workspace.note(f"This run was last checked against a goal file. To use it here, add: --goal {last_goal[0]}")
    names = {known: quote(short[known]) for known in {*runs, *(row["run_id"] for row in spent.bill.rows)}}
    found = []
    for analysis in analyses:
        row = runs[analysis.run_id]
        row.update(client=quote(row["client"]), model=quote(row["model"] or ""), **_drift_counts(analysis))
        found += chains(analysis, row.pop("project"), None if analysis.run_id == run_id else names[analysis.run_id])
    breaks = [row for row in spent.ledger.cache_breaks if row["run_id"] == run_id]
    along = timeline(trace, analyses[0], breaks, estimates, all_rules=with_text)
    corrections = [correction_links(c, trace.run.cwd, with_text=with_text) for c in analyses[0].corrections]
    cited = [link.cited for links in (*(chain.links for chain in found), *corrections) for link in links if link.cited]
    return RunReport(
        run=runs.pop(run_id),
        names=names,
        spending=spent,
        subagents=list(runs.values()),
        analyses=analyses,
        chains=found,
        corrections=corrections,
        timeline=along,
        costliest_turns=[_quoted(turn, trace.run.cwd, with_text=with_text) for turn in costliest],
        replays=replay(workspace, run_id, policies, goal) if along.turns and (policies is None or policies) else None,
        transcript=transcript(trace, cited) if with_text else None,
        subagent_transcripts=_cited_subagents(workspace, run_ids[1:], names, cited) if with_text else {},
    )


def _quoted(turn: CostlyTurn, cwd: str | None, *, with_text: bool) -> CostlyTurn:
    """A path or a command is no finding, so it stays out unless asked for."""
    reasons = [
        replace(reason, text=quote(reason.text), target=quote(reason.target or "", cwd) if with_text else None)
        for reason in turn.reasons
    ]
    return replace(turn, reasons=reasons)


def _cited_subagents(
    workspace: Workspace, subagents: list[str], names: dict[str, str], cited: list[Citation]
) -> dict[str, list[TurnText]]:
    wanted = {citation.run_id for citation in cited}
    with workspace.read() as store:
        return {
            names[run_id]: transcript(read_trace(store, run_id), cited, f"subagent-{number}-")
            for number, run_id in enumerate(filter(wanted.__contains__, subagents), 1)
        }


def _drift_counts(analysis: Analysis) -> Row:
    checked = sum(rule.checked for rule in analysis.rules)
    return {
        "episodes": analysis.episodes,
        "confirmed": analysis.confirmed_episodes,
        "judged": len({event.episode for event in analysis.events if event.judged_by}),
        "judged_by": analysis.judged and analysis.judged.judged_by,
        "after_turn_10": analysis.after_turn_10,
        "corrections": len(analysis.corrections),
        "rules_checked": checked,
        "rules_unchecked": len(analysis.rules) - checked,
    }
