"""The arguments and options that commands share."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tracekit.cli import completion
from tracekit.errors import TracekitError

if TYPE_CHECKING:
    from tracekit.drift import Goal
    from tracekit.store import Store
    from tracekit.store.selection import Selection
    from tracekit.workspace import Workspace


class Format(StrEnum):
    table = "table"
    markdown = "markdown"
    csv = "csv"
    json = "json"


_RUN = "A run id or its start, a log's file name or path, a label, or `latest` (in this repository)."
Run = Annotated[str, typer.Argument(metavar="RUN", help=_RUN, show_default=False, autocompletion=completion.runs)]
OptionalRun = Annotated[
    str | None, typer.Argument(metavar="RUN", help=_RUN, show_default=False, autocompletion=completion.runs)
]
Db = Annotated[
    Path | None,
    typer.Option("--db", help="The store. Default: TRACEKIT_DB, else this folder's, else the personal one."),
]
Runs = Annotated[
    list[str] | None, typer.Argument(metavar="RUN", help=_RUN, show_default=False, autocompletion=completion.runs)
]
All = Annotated[bool, typer.Option("--all", help="Every run in the store, subagents too.")]
GoalFile = Annotated[
    Path | None,
    typer.Option("--goal", metavar="FILE", help="A goal file, added to what the log says. See `tracekit goal --toml`."),
]
Prices = Annotated[
    Path | None,
    typer.Option("--prices", help="A price file. Default: TRACEKIT_PRICES, else prices.toml beside the store."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown.")]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print the result.")]
Since = Annotated[
    str | None, typer.Option(metavar="DATE", help="From this date or time: 2026-03-01, yesterday, 7d, 12h.")
]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Through this date, or up to this time.")]
Timezone = Annotated[
    str | None, typer.Option(metavar="ZONE", help="The time zone of dates, such as Asia/Shanghai. Default: local.")
]
Project = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="Only this repository or folder: its name, a part of its path, or . for this one."
    ),
]
Client = Annotated[str | None, typer.Option(metavar="NAME", help="Only this client, such as claude_code or codex.")]

db_before_command: Path | None = None  # `tracekit --db FILE COMMAND`


def workspace(db: Path | None, prices: Path | None = None) -> "Workspace":
    from tracekit.cli.output import note
    from tracekit.workspace import Workspace

    if db and db_before_command and db != db_before_command:
        raise TracekitError("--db is given twice, for two stores. Leave one out.")
    found = Workspace(db or db_before_command, prices, note)
    is_named = db or db_before_command or os.environ.get("TRACEKIT_DB")
    if not is_named and not found.folder.personal and found.folder.find_personal().db.exists():
        note("Using this folder's store, .tracekit, and not your personal one.")
    return found


def note_if_empty(store: "Store", selection: "Selection") -> None:
    from tracekit.cli.output import note

    if reason := selection.why_empty(store):
        note(reason)


def goal(file: Path | None) -> "Goal | None":
    from tracekit.drift.findings import read_goal

    return read_goal(file)


def chosen_format(output: Format, **flags: bool) -> Format:
    """`flags` are the options that are short for a format, such as `json`."""
    asked = {Format(name) for name, given in flags.items() if given} | {output} - {Format.table}
    if len(asked) > 1:
        raise TracekitError(f"Choose one format: {' or '.join(sorted(asked))}.")
    return asked.pop() if asked else output


def refuse(where: str, **options: object) -> None:
    """Stop if any of `options` was given, since it would do nothing `where`, as in "without RUN"."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise TracekitError(f"--{name.replace('_', '-')} has no effect {where}. Leave it out.")
