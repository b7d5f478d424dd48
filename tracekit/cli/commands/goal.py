from typing import Annotated

import typer

from tracekit.cli import judge_options, options
from tracekit.cli.output import print_json
from tracekit.errors import TracekitError


def command(
    ctx: typer.Context,
    run: options.Run,
    at: Annotated[int | None, typer.Option(metavar="TURN", help="As this turn began. Default: at the end.")] = None,
    max_tokens: Annotated[
        int | None,
        typer.Option(
            min=20, metavar="N", help="Trim the block to this many tokens, estimated as bytes / 4. Default: 600."
        ),
    ] = None,
    toml: Annotated[bool, typer.Option("--toml", help="Print a goal file, to correct and pass to --goal.")] = False,
    goal: options.GoalFile = None,
    use_judge: judge_options.Switch = False,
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
    """A run's task state, ready to paste into the next context.

    The task, your rules, what is done and left, the branch, the last tests and the files changed, from the log alone.

    \b
    Examples:
      tracekit goal latest
      tracekit goal run-42 --at 23 --max-tokens 200
      tracekit goal run-42 --toml > goal.toml
      tracekit goal latest --judge
    """

    from tracekit.cli.views import goal as goal_view
    from tracekit.cli.views import judge as judge_view
    from tracekit.drift.findings import find_judged_state
    from tracekit.runs.handover import handover

    judge = judge_options.optional_judge(ctx)
    if toml and (json or max_tokens):
        raise TracekitError("--toml prints the whole goal file, so it goes with neither --json nor --max-tokens.")
    workspace = options.workspace(db, prices)
    receipt = None
    if judge is None:
        state, extracted = find_judged_state(workspace, run, at, goal)
    else:
        from tracekit.judge import judge_task_state

        with judge_view.progress_line() as progress:
            judged = judge_task_state(workspace, judge, run, at, goal, progress=progress)
        state, extracted, receipt = judged.state, judged.extracted, judged.receipt
        if not json:
            judge_view.stop_if_unasked(receipt)
    state = state if toml else handover(workspace, run, state, at)
    if json:
        judged_part = {"extracted": extracted} | ({"judge": receipt} if receipt else {})
        print_json(goal_view.state_json(state, max_tokens) | judged_part)
    elif receipt and (receipt.dry_run or (judge_questions and not judge_answers)):
        judge_view.print_plan(receipt)
    else:
        goal_view.print_goal_file(state) if toml else goal_view.print_state(state, max_tokens)
        judge_view.note_extracted(extracted)
    if receipt:
        judge_view.conclude(receipt)
