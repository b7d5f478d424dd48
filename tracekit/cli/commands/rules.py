from pathlib import Path
from typing import Annotated

import typer

from tracekit.cli import judge_options, options
from tracekit.cli.output import print_json


def command(
    ctx: typer.Context,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", show_default=False, help="A rule file. Default: those of this repository."),
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="List every rule and suggestion, not the first few.")] = False,
    backdate: Annotated[
        bool, typer.Option("--backdate", help="Hold every run to today's text, to see what it would have flagged.")
    ] = False,
    goal: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The goal file. Default: the repository's tracekit.toml.")
    ] = None,
    compiling: Annotated[
        bool, typer.Option("--compile", help="Have a model write checks for the rules. It is sent the file, masked.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where --compile writes. Default: the repository's tracekit.toml."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Let --compile replace that file.")] = False,
    project: options.Project = None,
    client: options.Client = None,
    since: options.Since = None,
    until: options.Until = None,
    timezone: options.Timezone = None,
    judge_questions: judge_options.Questions = None,
    judge_answers: judge_options.Answers = None,
    judge_client: judge_options.Client = None,
    judge_url: judge_options.Url = None,
    judge_model: judge_options.Model = None,
    judge_protocol: judge_options.Protocol = None,
    judge_key_env: judge_options.KeyEnv = None,
    judge_max_usd: judge_options.MaxUsd = None,
    judge_max_tokens: judge_options.MaxTokens = None,
    judge_answer_tokens: Annotated[
        int | None, typer.Option(metavar="N", help="The most for the answer, reasoning included. Default: 20000.")
    ] = None,
    judge_timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="For a request. Default: 900.")] = None,
    dry_run: judge_options.DryRun = False,
    db: options.Db = None,
    prices: options.Prices = None,
    json: options.Json = False,
) -> None:
    """Whether a CLAUDE.md or AGENTS.md is working.

    For each rule: how often it came up in the repository's runs, was followed and was broken, and what its tokens
    cost. What you had to say in several runs is suggested as a new line. The rule file is never changed.

    \b
    Examples:
      tracekit rules
      tracekit rules AGENTS.md --since 30d
      tracekit rules --compile
    """
    from tracekit.cli.views import rules as view
    from tracekit.rules import audit
    from tracekit.store.names import short_ids
    from tracekit.store.selection import Selection

    selection = Selection.parse(since, until, timezone, project, client)
    workspace = options.workspace(db, prices)
    if json:
        options.refuse("with --json, which lists everything", all=every)

    def names() -> dict[str, str]:
        with workspace.read() as store:
            return short_ids(store)

    if compiling:
        from tracekit.cli.views import judge as judge_view
        from tracekit.rules.compiling.job import compile_rules

        options.refuse("with --compile", goal=goal, backdate=backdate)
        judge = judge_options.judge(ctx)
        with judge_view.progress_line() as progress:
            compiled = compile_rules(workspace, judge, file, selection, out=out, force=force, progress=progress)
        if json:
            print_json(compiled)
        else:
            judge_view.print_plan(compiled.receipt)
            view.print_compiled(compiled, names() if compiled.runs else {}, selection.period, whole=every)
        judge_view.conclude(compiled.receipt)
        return
    asking = {name: value for name, value in ctx.params.items() if name.startswith("judge_")}
    options.refuse("without --compile", out=out, force=force, dry_run=dry_run, **asking)
    found = audit(workspace, file, selection, goal=goal, backdate=backdate)
    if json:
        print_json(found)
    else:
        view.print_audit(found, names(), selection.period, whole=every, backdated=backdate)
