"""The command line's jobs for Python, with polars frames as results. docs/python.md has examples."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from tracekit import report
from tracekit.advice import Advised, advise
from tracekit.check import Report as CheckReport
from tracekit.check import check
from tracekit.cost import breakdown
from tracekit.cost import totals as cost
from tracekit.drift import Goal, render_task_state
from tracekit.drift.findings import find_drift, find_task_state, read_goal
from tracekit.drift.task_state.block import DEFAULT_MAX_TOKENS
from tracekit.errors import TracekitError
from tracekit.ingest.pipeline import Receipt
from tracekit.policies import ContextPolicy, Policy, load_policy
from tracekit.policies.files import policy_name
from tracekit.rules import audit
from tracekit.rules.frames import Rules, frames
from tracekit.runs import forget, labels
from tracekit.runs import listing as runs
from tracekit.runs.digest import Digest, digest
from tracekit.runs.handover import handover
from tracekit.runs.search import Hit, search
from tracekit.simulate import chosen_runs, saving, simulate_all, sweep
from tracekit.simulate.compare import Side, compare
from tracekit.simulate.periods import are_periods, compare_periods
from tracekit.sql import export
from tracekit.sql import queries as questions
from tracekit.store import user_sql
from tracekit.store.selection import Selection
from tracekit.store.traces import read_trace
from tracekit.workspace import StrPath, Workspace

if TYPE_CHECKING:
    from tracekit.judge import Judge
    from tracekit.rules.compiling.job import Compiled

When = str | date | None
Settings = Mapping[str, Any]


class Drift(NamedTuple):
    """Frames with the columns of the store's drift_events, drift_rules, drift_rule_status and drift_runs."""

    events: pl.DataFrame
    rules: pl.DataFrame
    rule_status: pl.DataFrame
    runs: pl.DataFrame


def connect(db: StrPath | None = None, *, prices: StrPath | None = None) -> "Traces":
    """The store at `db`, else at TRACEKIT_DB, else in this folder's .tracekit, else the personal one.

    The personal store takes in the clients' new logs at the first call, and again at each `ingest()`.
    """
    return Traces(Workspace(db, prices))


class Traces:
    """A store. It is opened for each call and closed again, so there is nothing to close and no one is locked out.

    A `run` is anything that the command line takes for RUN. Whatever the user can put right raises `TracekitError`.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def ingest(self, *paths: StrPath, mapping: StrPath | None = None, tokenizer: str | None = None) -> Receipt:
        """With no paths, the clients' own folders. Named logs never go into the personal store."""
        return self.workspace.ingest(paths, mapping=mapping, tokenizer=tokenizer)

    def sql(self, query: str, parameters: Mapping[str, Any] | None = None, *, write: bool = False) -> pl.DataFrame:
        """`parameters` gives the value of each $name in the query."""
        with self.workspace.write() if write else self.workspace.read() as store:
            return user_sql.frame(store, query, parameters)

    def query(self, name: str, **values: Any) -> pl.DataFrame:
        """A shipped query, with its parameters as keywords."""
        with questions.prepared(self.workspace, name, values) as (store, sql):
            return user_sql.frame(store, sql)

    def runs(
        self,
        *,
        subagents: bool = False,
        project: StrPath | None = None,
        client: str | None = None,
        since: When = None,
        until: When = None,
        timezone: str | None = None,
    ) -> pl.DataFrame:
        """Newest first. Its times are in UTC; `timezone` is that of `since` and `until`."""
        selection = _selection(since, until, timezone, project, client)
        with self.workspace.read() as store:
            table = runs.list_runs(store, selection, subagents=subagents, limit=None)
            return user_sql.frame_like(store, "runs", table.dicts())

    def show(self, run: StrPath) -> pl.DataFrame:
        """A row for each turn."""
        run_id = self.workspace.resolve(run)
        with self.workspace.read() as store:
            return _frame(runs.turns_of(read_trace(store, run_id, results=False)))

    def digest(self, run: StrPath) -> Digest:
        """What `show` opens with: requests, files, commits, corrections and the costliest turns."""
        run_id = self.workspace.resolve(run)
        with self.workspace.read() as store:
            return digest(store, run_id)

    def search(
        self,
        *phrases: str,
        kind: str | None = None,
        run: StrPath | None = None,
        since: When = None,
        until: When = None,
        timezone: str | None = None,
        project: StrPath | None = None,
        client: str | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """The prompts and replies that hold every phrase, newest first. `kind` is "prompt" or "reply"."""
        selection = _selection(since, until, timezone, project, client)
        found = search(self.workspace, phrases, selection, run=run, kind=kind, limit=limit)
        types = {"turn": pl.Int64, "line": pl.Int64, "logged_at": pl.Datetime}
        return pl.DataFrame(map(vars, found.hits), schema={f.name: types.get(f.name, pl.String) for f in fields(Hit)})

    def cost(
        self,
        run: StrPath | None = None,
        *,
        by: str | None = None,
        since: When = None,
        until: When = None,
        timezone: str | None = None,
        project: StrPath | None = None,
        client: str | None = None,
        top: int | None = None,
    ) -> pl.DataFrame:
        """By model; for a run, by it and its subagents. `by` takes what `tracekit cost --by` does."""
        by, among = by or ("model" if run is None else "run"), Selection.parse(since, until, timezone, project, client)
        if run is not None and (among.project or among.client):
            raise TracekitError("project and client have no effect with a run. Leave them out.")
        breakdown.check_choices(by, among.period, top)
        run_id = None if run is None else self.workspace.resolve(run)
        with self.workspace.read() as store:
            if by in breakdown.LISTINGS:
                return user_sql.frame(store, *breakdown.listing(store, by, run_id, among, top or breakdown.TOP))[:top]
            if by in breakdown.DIMENSIONS:
                schema = {by: pl.String, "tokens": pl.Int64, "cost_usd": pl.Float64, "share": pl.Float64}
                return pl.DataFrame(breakdown.rows_by(store, by, run_id, among), schema=schema)
            bill = cost.bill(store, by, run_id, among)
        if bill.rows:
            return _frame(cost.top_rows(bill, top) if top else bill.rows)
        return _frame([{"run_id" if by == "run" else by: "", **bill.total}]).drop("unpriced_models").clear()

    def drift(
        self,
        run: StrPath | None = None,
        *,
        goal: Goal | StrPath | None = None,
        judge: "Judge | None" = None,
        since: When = None,
        until: When = None,
        timezone: str | None = None,
        project: StrPath | None = None,
        client: str | None = None,
    ) -> Drift:
        """In a run and its subagents; with no run, in every chosen run."""
        chosen = self.workspace.choose(run, Selection.parse(since, until, timezone, project, client))
        if judge is None:
            tables = find_drift(self.workspace, chosen, goal).tables()
        else:
            from tracekit.judge import judge_drift

            judged = judge_drift(self.workspace, judge, chosen, goal)
            for line in (*judged.receipt.errors, *judged.receipt.remarks()):
                self.workspace.note(line)
            tables = judged.tables()
        with self.workspace.read() as store:
            return Drift(*(user_sql.frame_like(store, f"drift_{n}", tables[f"drift_{n}"]) for n in Drift._fields))

    def corrections(
        self,
        run: StrPath | None = None,
        *,
        since: When = None,
        until: When = None,
        timezone: str | None = None,
        project: StrPath | None = None,
        client: str | None = None,
    ) -> pl.DataFrame:
        """Where the human stepped in, with the columns of the store's `corrections`; with no run, in every run."""
        chosen = self.workspace.choose(run, Selection.parse(since, until, timezone, project, client))
        rows = find_drift(self.workspace, chosen, save=False).tables()["corrections"]
        with self.workspace.read() as store:
            return user_sql.frame_like(store, "corrections", rows)

    def rules(
        self,
        file: StrPath | None = None,
        *,
        goal: Goal | StrPath | None = None,
        backdate: bool = False,
        project: StrPath | None = None,
        client: str | None = None,
        since: When = None,
        until: When = None,
        timezone: str | None = None,
    ) -> Rules:
        """The audit of a rule file, or of this repository's: frames of `rules`, `files` and `suggestions`."""
        selection = Selection.parse(since, until, timezone, project, client)
        return frames(audit(self.workspace, file, selection, goal=goal, backdate=backdate))

    def compile_rules(
        self, judge: "Judge", file: StrPath | None = None, *, out: StrPath | None = None, force: bool = False
    ) -> "Compiled":
        """Have the judge write a goal file for a rule file."""
        from tracekit.rules.compiling.job import compile_rules

        compiled = compile_rules(self.workspace, judge, file, out=out, force=force)
        if compiled.receipt.errors:
            raise TracekitError("\n".join(compiled.receipt.errors))
        return compiled

    def goal(
        self,
        run: StrPath,
        *,
        at: int | None = None,
        goal: Goal | StrPath | None = None,
        max_tokens: int = DEFAULT_MAX_TOKENS,
    ) -> str:
        """The [TASK STATE] block as turn `at` began, or at the end of the run."""
        state = find_task_state(self.workspace, run, at, goal)
        return render_task_state(handover(self.workspace, run, state, at), max_tokens)

    def advise(
        self,
        *,
        since: When = None,
        until: When = None,
        timezone: str | None = None,
        project: StrPath | None = None,
        client: str | None = None,
    ) -> Advised:
        """The settings of Claude Code and Codex that would have saved money, and the habits that cost it."""
        return advise(self.workspace, _selection(since, until, timezone, project, client))

    def simulate(
        self,
        run: StrPath | None = None,
        *,
        policy: Policy | StrPath | None = None,
        preset: str | None = None,
        settings: Settings | None = None,
        own: Sequence[ContextPolicy] = (),
        goal: Goal | StrPath | None = None,
        since: When = None,
        until: When = None,
        timezone: str | None = None,
        project: StrPath | None = None,
        client: str | None = None,
    ) -> pl.DataFrame:
        """A row for each run, as in the `simulations` table; with no run, every run. `own` are policies as code."""
        chosen = _policy(policy, preset, settings)
        name = "" if isinstance(policy, Policy) else policy_name(policy, preset, settings)
        selection = _selection(since, until, timezone, project, client)
        asked = chosen_runs(self.workspace, [] if run is None else [run], selection)
        batch = simulate_all(self.workspace, chosen, asked, own=own, goal=read_goal(goal), name=name)
        rows = saving.simulation_rows(batch.runs, saving.policy_columns(chosen, name, own))
        with self.workspace.read() as store:
            return user_sql.frame_like(store, "simulations", rows)

    def sweep(
        self,
        *runs: StrPath,
        grid: Mapping[str, Sequence[Any]] | None = None,
        policy: Policy | StrPath | None = None,
        preset: str | None = None,
        since: When = None,
        until: When = None,
        timezone: str | None = None,
        project: StrPath | None = None,
        client: str | None = None,
    ) -> pl.DataFrame:
        """A row for each policy of the grid, summed over the runs, or over every run."""
        chosen = chosen_runs(self.workspace, runs, _selection(since, until, timezone, project, client))
        return _frame(sweep.sweep(self.workspace, chosen, grid, _policy(policy, preset, None)).rows())

    def compare(
        self,
        a: Side | StrPath,
        b: Side | StrPath,
        *,
        goal: Goal | StrPath | None = None,
        timezone: str | None = None,
        project: StrPath | None = None,
        client: str | None = None,
    ) -> pl.DataFrame:
        """The before/after table. A side is a run or a group, followed by @PRESET or @FILE.toml for its replay.

        Or both are periods, as "FROM..TO", which `timezone`, `project` and `client` are for.
        """
        if isinstance(a, str) and isinstance(b, str) and are_periods(self.workspace, a, b):
            if goal is not None:
                raise TracekitError("A goal has no effect on two periods. Leave it out.")
            found = compare_periods(self.workspace, a, b, Selection.parse(None, None, timezone, project, client))
        elif (timezone, project, client) != (None, None, None):
            raise TracekitError("timezone, project and client are for two periods. Leave them out.")
        else:
            found = compare(self.workspace, a, b, goal=read_goal(goal))
        for note in found.notes:
            self.workspace.note(note)
        rows = [(line.key, line.a.value, line.b.value, line.change, line.a.sd, line.b.sd) for line in found.lines]
        schema = {"measure": pl.String} | dict.fromkeys(("a", "b", "change", "a_sd", "b_sd"), pl.Float64)
        return pl.DataFrame(rows, schema=schema, orient="row")

    def label(
        self,
        *runs: StrPath,
        name: str | None = None,
        group: str | None = None,
        accepted: labels.Acceptance | None = None,
    ) -> None:
        labels.label(self.workspace, runs, name=name, group=group, accepted=accepted)

    def report(
        self,
        run: StrPath | None = None,
        *,
        out: StrPath | None = None,
        folder: StrPath | None = None,
        transcript: bool = False,
        since: When = None,
        until: When = None,
        timezone: str | None = None,
        project: StrPath | None = None,
        client: str | None = None,
    ) -> Path:
        """Write the HTML report on a run, or on the store; in a `folder`, with the runs' pages. Gives its path."""
        selection = Selection.parse(since, until, timezone, project, client)
        if folder is not None:
            if run is not None or out is not None:
                raise TracekitError("A folder holds the store's report. Leave out the run and `out`, or the folder.")
            return report.write_folder(self.workspace, folder, selection, transcript=transcript)[1]
        if run is None:
            if transcript:
                raise TracekitError("A transcript needs a run or a folder.")
            return report.store_report(self.workspace, selection).write(out)
        selection.refuse_with_run()
        return report.run_report(self.workspace, run, transcript=transcript).write(out)

    def export(
        self, folder: StrPath, *, text: bool = False, include: Collection[str] = (), person: str | None = None
    ) -> export.Export:
        include = [include] if isinstance(include, str) else include
        return export.export(self.workspace, folder, text=text, include=include, person=person)

    def check(
        self,
        run: StrPath | None = None,
        *,
        claude_code: StrPath | Sequence[StrPath] = (),
        codex: StrPath | Sequence[StrPath] = (),
        policy: StrPath | None = None,
    ) -> CheckReport:
        """What is named; with nothing named, the settings in the clients' usual places."""
        return check(self.workspace, run, claude_code=_paths(claude_code), codex=_paths(codex), policy=policy)

    def forget(
        self,
        *runs: str,
        project: StrPath | None = None,
        before: When = None,
        timezone: str | None = None,
        forks: forget.Forks | None = None,
    ) -> list[str]:
        """Remove runs for good. Gives their ids."""
        moment = _selection(before, None, timezone, None, None).period.since
        chosen = forget.choose(self.workspace, runs, project=_text(project), before=moment, forks=forks)
        forget.forget(self.workspace, chosen, moment)
        return chosen


def _selection(
    since: When, until: When, timezone: str | None, project: StrPath | None, client: str | None
) -> Selection:
    selection = Selection.parse(since, until, timezone, project, client)
    if selection.period.named_zone and not selection.period.is_bounded:
        raise TracekitError("timezone has no effect without a date. Leave it out.")
    return selection


def _frame(rows: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), infer_schema_length=None)


def _text(path: StrPath | None) -> str | None:
    return None if path is None else os.fspath(path)


def _paths(given: StrPath | Sequence[StrPath]) -> Sequence[StrPath]:
    return [given] if isinstance(given, str | os.PathLike) else given


def _policy(policy: Policy | StrPath | None, preset: str | None, settings: Settings | None) -> Policy:
    if not isinstance(policy, Policy):
        return load_policy(policy, preset, settings)
    if preset or settings:
        raise TracekitError("A Policy object is complete: leave out preset and settings.")
    return policy
