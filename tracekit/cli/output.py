"""Printing. All text goes through `clean` or `print_json`: its secrets are masked, and it cannot steer a terminal.

Pass text whole, and let `one_line` cut it. Half a key may no longer look like one.
"""

import csv
import json
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields, is_dataclass
from datetime import date, time
from decimal import Decimal
from functools import cache
from itertools import zip_longest
from math import isfinite
from typing import TYPE_CHECKING, Any

from typer.main import get_current_context  # type: ignore[attr-defined]

from tracekit.cli.options import Format
from tracekit.support.wording import money as money
from tracekit.support.wording import plural as plural
from tracekit.support.wording import tokens as tokens

if TYPE_CHECKING:
    from rich.console import Console

_UNSAFE = "\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_CONTROL = re.compile(f"[\0-\x08\x0b-\x1f{_UNSAFE}]")
_UNESCAPED = re.compile(f"[{_UNSAFE}]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&]")
_GAP = 2  # cells between two columns
_NARROWEST_WORDS = 8
_SLACK = 600  # characters read past a cut, so that a secret which lies across it is seen whole
_RAW_COMMANDS = ("sql", "query")  # they answer with what the store holds


def clean(text: str) -> str:
    return _printable(_masked(text))


def _masked(text: str, field: str = "") -> str:
    context = get_current_context(silent=True)
    if context and context.command.name in _RAW_COMMANDS:
        return text
    from tracekit.secrets.masking import mask, mask_field

    return mask_field(field, text) if field else mask(text)


def _printable(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def print_toml(text: str) -> None:
    print(_escaped(_masked(text)), end="")


def _escaped(text: str) -> str:
    """JSON or TOML that is safe for a terminal and still reads back the same."""
    return _UNESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str, width: int | None = None) -> str:
    """Cut to `width` terminal cells; a Chinese character takes two."""
    line = _printable(" ".join(_masked(text[: width * 8 + _SLACK] if width else text).split()))
    if width is None:
        return line
    from rich.cells import cell_len, set_cell_size

    return line if cell_len(line) <= width else set_cell_size(line, max(0, width - 1)).rstrip() + "…"


@cache
def console() -> "Console":
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False)


def say(text: str = "", style: str | None = None) -> None:
    """A line of the result, wrapped on a terminal and left whole in a pipe."""
    console().print(clean(text), style=style, soft_wrap=not console().is_terminal)


def note(text: str) -> None:
    """To stderr; like `say`, wrapped on a terminal and left whole in a pipe."""
    if not sys.stderr.isatty():
        print(clean(text), file=sys.stderr)
        return
    from rich.console import Console

    Console(stderr=True, markup=False, highlight=False, emoji=False).print(clean(text))


def width_of(text: str) -> int:
    """In terminal cells."""
    from rich.cells import cell_len

    return max(map(cell_len, text.split("\n")))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]], *, left: Collection[int] = (0,)) -> None:
    """Cells are text already. The columns in `left` are words and may wrap; the others are numbers, and stay whole."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    names, cells = list(map(clean, columns)), [list(map(clean, row)) for row in rows]
    widths = [max(map(width_of, column)) for column in zip_longest(names, *cells, fillvalue="")]
    least = [min(width, _NARROWEST_WORDS) if index in left else width for index, width in enumerate(widths)]
    if sum(least) + _GAP * (len(least) - 1) > console().width and cells:
        _print_records(names, cells)
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, padding=(0, 1, 0, 0))
    for index, name in enumerate(names):
        words = index in left
        table.add_column(Text(name), justify="left" if words else "right", no_wrap=not words, overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    console().print(table)


def _print_records(columns: list[str], rows: list[list[str]]) -> None:
    """A line for each cell, when the columns cannot stand side by side."""
    names = [one_line(name) for name in columns]
    margin = max(map(width_of, names)) + _GAP
    for number, row in enumerate(rows):
        lines = (name + " " * (margin - width_of(name)) + cell for name, cell in zip(names, row, strict=False))
        say("\n" * bool(number) + "\n".join(line.replace("\n", "\n" + " " * margin).rstrip() for line in lines))


def print_rows(columns: Sequence[str], rows: Sequence[Sequence[Any]], output: Format) -> None:
    """Plain values in any format."""
    if output is Format.json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    elif output is Format.csv:
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(_csv_cell, row, columns) for row in (columns, *rows))
    elif output is Format.markdown:
        for number, row in enumerate((columns, *rows)):
            print("| " + " | ".join(_MARKDOWN.sub(r"\\\g<0>", one_line(_text(cell))) for cell in row) + " |")
            if number == 0:
                print("|" + "---|" * len(columns))
    else:
        words = [
            i for i in range(len(columns)) if any(not isinstance(r[i], int | float | Decimal | None) for r in rows)
        ]
        print_table(columns, ([_text(cell) for cell in row] for row in rows), left=words)


def _text(value: Any) -> str:
    if isinstance(value, float):
        return repr(round(value, 6) if abs(value) >= 1e-4 else value)
    return "" if value is None else str(value)


def _csv_cell(value: Any, column: str) -> Any:
    if isinstance(value, list | dict):
        value = json.dumps(_shown(value, column), ensure_ascii=False)
    elif isinstance(value, str):
        value = value if value == column else _masked(value, column)
    else:
        return value
    # A spreadsheet would run these as formulas.
    return _printable(f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) or value[:1] == "\t" else value)


def print_json(value: Any) -> None:
    """Takes dataclasses and msgspec structs too."""
    text = json.dumps(_shown(value), ensure_ascii=False)
    print(_escaped(text))


def _shown(value: Any, field: str = "") -> Any:
    """As plain data for JSON, with each text masked before it is encoded."""
    masked = cache(_masked)  # rows repeat their keys and many of their texts

    def show(value: Any, field: str) -> Any:
        if isinstance(value, str):
            return masked(value, field)
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, float):
            return value if isfinite(value) else None  # JSON has no NaN or infinity
        if isinstance(value, dict):
            return {masked(k) if isinstance(k, str) else k: show(v, str(k)) for k, v in value.items()}
        if isinstance(value, list | tuple):
            return [show(item, field) for item in value]
        return show(_plain(value), field)

    return show(value, field)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if hasattr(value, "__struct_fields__"):
        return {name: getattr(value, name) for name in value.__struct_fields__}
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    return value.isoformat() if isinstance(value, date | time) else str(value)
