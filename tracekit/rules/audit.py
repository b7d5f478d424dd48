"""Each rule's record across the runs of its repository."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

from msgspec import Struct
from msgspec.json import encode

from tracekit.drift import Analysis, Event, Rule, rule_id_of
from tracekit.drift.reading.text import plain
from tracekit.rules.entries import Entry, entries
from tracekit.rules.examples import fault_of
from tracekit.rules.files import Place, Project, RuleFile, Version, projects
from tracekit.rules.holding import analyse_held, goal_of
from tracekit.rules.records import Breach, FileAudit, RuleAudit, Verdict
from tracekit.rules.suggestions import Suggestion, suggest
from tracekit.rules.versions import keep, versions
from tracekit.store import statement
from tracekit.store.selection import EVERYTHING, Selection
from tracekit.workspace import StrPath, Workspace

if TYPE_CHECKING:
    from tracekit.drift import Goal


class Audit(Struct):
    files: list[FileAudit] = []
    suggestions: list[Suggestion] = []
    without_file: dict[str, int] = {}  # the repositories in which none was found, with their runs


class _Carrying(NamedTuple):
    turns: int = 0
    unpriced: int = 0
    token_usd: float | None = None


def audit(
    workspace: Workspace,
    file: StrPath | None = None,
    selection: Selection = EVERYTHING,
    *,
    goal: "Goal | StrPath | None" = None,
    backdate: bool = False,
) -> Audit:
    """With no file, those of the current repository; outside one, those of every repository in the selection.

    `backdate` holds every run to today's text, to show what the rules would have flagged.
    """
    with workspace.read() as store:
        found = projects(store, None if file is None else Path(file), selection, workspace.note)
    return audit_projects(workspace, found, goal, backdate=backdate)


def audit_projects(
    workspace: Workspace, found: Sequence[Project], goal: "Goal | StrPath | None" = None, *, backdate: bool = False
) -> Audit:
    result = Audit()
    for project in found:
        loaded = goal_of(project, goal)
        for rule in loaded.constraints if loaded else ():
            if fault := fault_of(rule):
                workspace.note(f'In the goal file, "{rule.text}" may be checked wrongly: {fault}.')
        had = [(file, versions(file, project.runs, backdate=backdate)) for file in project.files]
        keep(workspace, project.runs, [(f, versions(f, project.runs)) for f in project.files] if backdate else had)
        analyses, heard = analyse_held(workspace, project.runs, had, loaded)
        for file, held in had:
            result.files.append(_audit_file(workspace, project, file, held, analyses, loaded))
        if not project.files:
            result.without_file[project.repository] = len(project.runs)
        result.suggestions += suggest(project, heard)
    return result


def _audit_file(
    workspace: Workspace,
    project: Project,
    file: RuleFile,
    held: dict[str, Version],
    analyses: dict[str, Analysis],
    goal: "Goal | None",
) -> FileAudit:
    carrying = defaultdict(_Carrying, _carrying(workspace, held) if held else {})
    letters = {text: plain(text) for text in {version.text for version in held.values()}}
    runs = [
        _Run(run, analyses[run.run_id], letters[held[run.run_id].text], carrying[run.run_id])
        for run in project.runs
        if run.run_id in held
    ]
    rules = [_audit_rule(entry, runs) for entry in entries(file.text, goal)]
    order = get_args(Verdict)
    rules.sort(key=lambda r: (order.index(r.result), -r.runs_broken, -r.broken, -r.came_up, -r.estimated_tokens))
    return FileAudit(
        repository=project.repository,
        path=file.path,
        on_disk=file.root is not None,
        goal_file=goal.file or None if goal else None,
        runs=dict(Counter(version.basis for version in held.values())),
        runs_without=len(project.runs) - len(held),
        estimated_tokens=_tokens(file.text),
        turns=sum(run.carrying.turns for run in runs),
        unpriced_turns=sum(run.carrying.unpriced for run in runs),
        estimated_cost_usd=_cost([(_tokens(held[run.place.run_id].text), run.carrying) for run in runs]),
        rules=rules,
    )


def _carrying(workspace: Workspace, held: dict[str, Version]) -> dict[str, _Carrying]:
    starts = encode([{"run_id": run_id, "seq": version.seq} for run_id, version in held.items()]).decode()
    with workspace.read() as store:
        rows = store.table(statement("rules_carrying"), {"held": starts}).rows
    return {run_id: _Carrying(*rest) for run_id, *rest in rows}


class _Run:
    """A run that had the file, with its rules and events by their words."""

    def __init__(self, place: Place, analysis: Analysis, letters: str, carrying: _Carrying) -> None:
        self.place, self.carrying = place, carrying
        self.rules: dict[str, Rule] = {}
        self.events: defaultdict[str, list[Event]] = defaultdict(list)
        for rule in analysis.rules:
            # A goal file binds every run, so its rule counts only where the run's text of the file had the words.
            if (words := plain(rule.quote)) in letters or rule.origin == "rule_file":
                self.rules.setdefault(words, rule)
        for event in analysis.events:
            self.events[plain(event.quote)].append(event)


def _audit_rule(entry: Entry, runs: list[_Run]) -> RuleAudit:
    row = RuleAudit(rule_id=rule_id_of(entry.quote), quote=entry.quote, line=entry.line, checked=entry.checked)
    row.estimated_tokens = _tokens(entry.quote)
    had = [run for run in runs if not entry.wordings.isdisjoint(run.rules)]
    breaches = []
    for run in had:
        rules = [run.rules[words] for words in entry.wordings if words in run.rules]
        events = [event for rule in rules for event in run.events.get(plain(rule.quote), ())]
        confirmed = {event.seq: event for event in events if event.confidence == "confirmed"}
        suspected = len({event.seq for event in events} - set(confirmed))
        broken = max(len(confirmed), *(rule.broken for rule in rules))
        came_up = max(broken + suspected, *(rule.came_up for rule in rules))
        row.came_up, row.broken, row.suspected = row.came_up + came_up, row.broken + broken, row.suspected + suspected
        if any(rule.result != "unchecked" for rule in rules):
            row.followed += came_up - broken - suspected
        row.judged_by = next((event.judged_by for event in events if event.judged_by), row.judged_by)
        row.checked &= not all(rule.dismissed for rule in rules)
        if broken:
            breaches.append(_breach(run.place, confirmed[max(confirmed)] if confirmed else None))
    row.runs, row.runs_broken, row.turns = len(had), len(breaches), sum(run.carrying.turns for run in had)
    row.latest_breach = max(breaches, key=lambda breach: breach.logged_at or datetime.min, default=None)
    row.estimated_cost_usd = _cost([(row.estimated_tokens, run.carrying) for run in had])
    row.result = _verdict(row)
    return row


def _breach(run: Place, event: Event | None) -> Breach:
    if event is None:
        return Breach(run.run_id, run.started_at)
    return Breach(run.run_id, event.logged_at, event.turn, event.action, event.file, event.line)


def _verdict(row: RuleAudit) -> Verdict:
    if row.broken or row.followed:
        return "broken" if row.broken else "followed"
    if not row.checked or row.came_up:
        return "unchecked"
    return "never_came_up" if row.runs else "no_runs"


def _tokens(text: str) -> int:
    return -(-len(text.encode(errors="replace")) // 4)


def _cost(carried: list[tuple[int, _Carrying]]) -> float | None:
    priced = [tokens * carrying.token_usd for tokens, carrying in carried if carrying.token_usd is not None]
    return sum(priced, 0.0) if priced or not any(carrying.turns for _, carrying in carried) else None
