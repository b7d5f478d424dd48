"""Runs the drift engine over a repository's runs, with the rule files that their logs leave out put back."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tracekit.drift import Analysis
from tracekit.drift.findings import Lineage, each_analysed, read_goal, unlogged_rule_file
from tracekit.drift.task_state.project import PROJECT_FILE
from tracekit.model import Block, Trace
from tracekit.rules.files import Place, Project, RuleFile, Version
from tracekit.rules.suggestions import Saying, sayings
from tracekit.workspace import StrPath, Workspace

if TYPE_CHECKING:
    from tracekit.drift import Goal


class Outcome(NamedTuple):
    analyses: dict[str, Analysis]
    sayings: list[Saying]


def goal_of(project: Project, goal: "Goal | StrPath | None") -> "Goal | None":
    """The one that was given, else the repository's own."""
    own = (file.root / PROJECT_FILE for file in project.files if file.root)
    return read_goal(goal or next((path for path in own if path.is_file()), None))


def analyse_held(
    workspace: Workspace, runs: Sequence[Place], had: Sequence[tuple[RuleFile, dict[str, Version]]], goal: "Goal | None"
) -> Outcome:
    if not runs:
        return Outcome({}, [])
    missing = {run.run_id: list(_missing(run, had)) for run in runs}
    with workspace.read() as store:
        lineage = Lineage(store)
    done = each_analysed(workspace, lineage, list(missing), goal, _with_sayings, missing)
    return Outcome({analysis.run_id: analysis for analysis, _ in done}, [said for _, heard in done for said in heard])


def _with_sayings(trace: Trace, analysis: Analysis) -> tuple[Analysis, list[Saying]]:
    return analysis, list(sayings(trace, analysis))


def _missing(run: Place, had: Sequence[tuple[RuleFile, dict[str, Version]]]) -> Iterator[Block]:
    for file, versions in had:
        if (version := versions.get(run.run_id)) and version.basis != "log":
            name = file.name_for(run)
            path = f"{run.cwd}/{posixpath.basename(name)}" if name else f"{run.checkout}/{file.name}"
            yield unlogged_rule_file(path, version.text, file.path)
