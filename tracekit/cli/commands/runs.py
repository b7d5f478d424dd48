from typing import Annotated

import typer

from tracekit.cli import options
from tracekit.cli.options import Format
from tracekit.cli.output import print_rows, say

_SHOWN = 30


def command(
    subagents: Annotated[bool, typer.Option("--subagents", help="List subagents too.")] = False,
    project: options.Project = None,
    client: options.Client = None,
    since: options.Since = None,
    until: options.Until = None,
    timezone: options.Timezone = None,
    limit: Annotated[int | None, typer.Option(min=1, help=f"At most this many. A table shows {_SHOWN}.")] = None,
    db: options.Db = None,
    prices: options.Prices = None,
    output: options.OutputFormat = Format.table,
    csv: options.Csv = False,
    json: options.Json = False,
) -> None:
    """List the runs, newest first.

    \b
    Examples:
      tracekit runs
      tracekit runs --project . --since yesterday
      tracekit runs --client codex --since 2026-03-01 --csv
    """
    from tracekit.cli.views import runs as runs_view
    from tracekit.runs.listing import list_runs, listed_names
    from tracekit.store import statement
    from tracekit.store.selection import Selection

    selection = Selection.parse(since, until, timezone, project, client)
    period, output = selection.period, options.chosen_format(output, json=json, csv=csv)
    if output is not Format.table and not period.is_bounded:
        options.refuse(f"without --since or --until: times in {output} are in UTC", timezone=timezone)
    with options.workspace(db, prices).read() as store:
        table = list_runs(store, selection, subagents=subagents, limit=limit)
        short = listed_names(store)
        bounds = set(store.column(statement("upper_bound_runs")))
        why_empty = None if table.rows else selection.why_empty(store)
    if output is not Format.table:
        print_rows(table.columns, table.rows, output)
        return
    if why_empty:
        say(why_empty)
        return
    runs_view.print_runs(table, limit or _SHOWN, period, short, bounds)
