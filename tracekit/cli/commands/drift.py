from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from tracekit.cli import judge_options, options
from tracekit.cli.output import note, plural, print_json
from tracekit.errors import TracekitError

if TYPE_CHECKING:
    from tracekit.drift import Event


class Gate(StrEnum):
    confirmed = "confirmed"
    suspected = "suspected"
    any = "any"
    constraint_violation = "constraint_violation"
    rejected_replay = "rejected_replay"
    objective_shift = "objective_shift"

    def catches(self, event: "Event") -> bool:
        return self in (Gate.any, Gate.suspected, event.confidence, event.kind)


def command(
    ctx: typer.Context,
    run: options.OptionalRun = None,
    every: options.All = False,
    goal: options.GoalFile = None,
    rules: Annotated[
        bool, typer.Option("--rules", help="List every rule, with its pattern and checks, and every correction.")
    ] = False,
    fail_on: Annotated[
        list[Gate] | None,
        typer.Option(
            metavar="WHAT",
            case_sensitive=False,
            help="Exit 1 on an event that is `confirmed`, at least `suspected` (or `any`), or of a kind: "
            "constraint_violation, rejected_replay, objective_shift. May be repeated.",
        ),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="With --all, list this many runs; 0 is all. Default: 20.")
    ] = None,
    since: options.Since = None,
    until: options.Until = None,
    timezone: options.Timezone = None,
    project: options.Project = None,
    client: options.Client = None,
    use_judge: judge_options.Switch = False,
    judge_actions: judge_options.Actions = False,
    judge_again: judge_options.Again = False,
    judge_questions: judge_options.Questions = None,
    judge_answers: judge_options.Answers = None,
    judge_client: judge_options.Client = None,
    judge_url: judge_options.Url = None,
    judge_model: judge_options.Model = None,
    judge_protocol: judge_options.Protocol = None,
    judge_key_env: judge_options.KeyEnv = None,
    judge_max_usd: judge_options.MaxUsd = None,
    judge_max_tokens: judge_options.MaxTokens = None,
    judge_request_tokens: judge_options.RequestTokens = None,
    judge_answer_tokens: judge_options.AnswerTokens = None,
    judge_timeout: judge_options.Timeout = None,
    dry_run: judge_options.DryRun = False,
    db: options.Db = None,
    prices: options.Prices = None,
    json: options.Json = False,
) -> None:
    """Where a run broke a rule, and after which context change.

    Finds actions against a rule, returns to something refused, work that left the request, and where the human
    stepped in. The rules come from the conversation and from CLAUDE.md or AGENTS.md. A run's subagents are included.

    \b
    Examples:
      tracekit drift latest
      tracekit drift run-42 --goal goal.toml --rules
      tracekit drift --all --project . --since 7d --fail-on confirmed
      tracekit drift latest --judge
      tracekit drift --all --judge-questions questions/
      tracekit drift --all --judge-answers questions/
    """
    from tracekit.cli.views import drift as drift_view
    from tracekit.cli.views import judge as judge_view
    from tracekit.drift.findings import find_drift
    from tracekit.store.selection import Selection

    judge = judge_options.optional_judge(ctx)
    if (run is None) != every:
        raise TracekitError("Name one run or give --all, as in: tracekit drift latest")
    if not every:
        options.refuse("without --all", limit=limit)
    elif json:
        options.refuse("with --json, which lists every run", limit=limit or None)
    else:
        options.refuse("on the ranking of --all", rules=rules)
    workspace = options.workspace(db, prices)
    chosen, receipt = workspace.choose(run, Selection.parse(since, until, timezone, project, client)), None
    if judge is None:
        findings = find_drift(workspace, chosen, goal)
    else:
        from tracekit.judge import judge_drift

        with judge_view.progress_line() as progress:
            findings = judged = judge_drift(workspace, judge, chosen, goal, progress=progress)
        receipt = judged.receipt
        if not json:
            judge_view.stop_if_unasked(receipt)
    if json:
        print_json(drift_view.findings_json(findings) | ({"judge": receipt} if receipt else {}))
    elif receipt and (receipt.dry_run or (judge_questions and not judge_answers)):
        judge_view.print_plan(receipt)
    elif every:
        drift_view.print_ranking(findings, drift_view.headings(workspace), 20 if limit is None else limit)
    else:
        shown = [analysis.run_id for analysis in findings.analyses]
        drift_view.print_runs(findings, drift_view.headings(workspace, shown), all_rules=rules)
    caught = [event for event in findings.events if any(gate.catches(event) for gate in fail_on or ())]
    if receipt:
        judge_view.conclude(receipt, is_gate=bool(fail_on) and not caught)
    if caught:
        note(f"Failed: {plural(len(caught), 'event')} met --fail-on.")
        raise typer.Exit(1)
