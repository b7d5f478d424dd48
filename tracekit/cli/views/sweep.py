"""A sweep in the terminal, as rows and as JSON."""

import sys
from collections import defaultdict
from collections.abc import Callable, Collection
from operator import attrgetter
from pathlib import Path
from typing import Any

from tracekit.cli.options import Format
from tracekit.cli.output import (
    note,
    plural,
    print_rows,
    print_table,
    say,
    tokens,
)
from tracekit.cli.views.simulation import DISCLAIMER, bound_caveats, recorded_cost, saving_range
from tracekit.policies.files import typed
from tracekit.policies.review import objections
from tracekit.simulate.sweep import MIN_SAVING, Point, Sweep
from tracekit.support.wording import change

_WORDS: dict[str, Callable[[Any], str]] = {
    "offload.over_tokens": lambda size: f"over {size:,}",
    "offload.after_turns": lambda turns: f"after {plural(turns, 'turn')}" if turns else "at once",
    "offload.every_n_turns": lambda turns: f"(every {plural(turns, 'turn').removeprefix('1 ')})",
    "compress.soft_ratio": lambda ratio: f"at {ratio * 100:g}%",
    "todo_state.placement": lambda place: "appended" if place == "append" else f"at the {place}",
}
_UNITS = {
    "offload.over_tokens": "Offload: tool results of over so many tokens become pointers.",
    "compress.soft_ratio": "Compress: history becomes a summary at that share of the window.",
}


def sweep_json(found: Sweep) -> dict[str, Any]:
    def plain(point: Point) -> dict[str, Any]:
        own = {key: value for key, value in vars(point).items() if key != "recorded"}
        return own | {"policy": point.policy.model_dump(exclude_none=True)}

    return {
        "runs": found.runs,
        "recorded": found.baseline.recorded,
        "upper_bound_calls": found.baseline.upper_bound_calls,
        "chosen": plain(found.chosen),
        "frontier": [point.number for point in found.frontier],
        "alone": {section: point.number for section, point in found.alone.items()},
        "points": [plain(point) for point in found.points],
        "skipped": found.skipped,
    }


def print_sweep(found: Sweep, *, picked: bool) -> None:
    recorded = found.baseline.recorded
    overflows = any(point.simulated.overflows for point in (*found.frontier, *found.alone.values()))
    say(f"{len(found.points):,} policies over {plural(found.runs, 'run')}", "bold")
    say(f"As recorded: {recorded_cost(found.baseline)} for {tokens(recorded.prompt_tokens)} prompt tokens\n", "dim")
    say("The frontier: no other policy is as cheap and as safe", "bold")
    unvaried, shown = _unvaried(found.points), {key for point in found.frontier for key in point.settings}
    _print_points([(_label(point, unvaried), point) for point in found.frontier], overflows)
    for key in sorted(shown & (_UNITS | unvaried).keys()):
        say(_UNITS.get(key) or f"Each {key.partition('.')[0]} line also has {key}={unvaried[key]}.", "dim")
    say("\nEach policy alone", "bold")
    _print_points(list(found.alone.items()), overflows)

    lines = [
        "Cost: from no re-fetch to a re-fetch of each reused result.",
        "Rules out: turns out of context, summed over rules (+ beyond the recorded).",
        "Reused: removed results that the agent used again.",
        "Unseen: results that the agent would never have been shown.",
    ]
    if recorded.cost_usd is None:
        lines[0] = "Cost: with no price, the change in prompt tokens."
    elif recorded.unpriced_calls:
        lines.append(f"Dollars leave out {plural(recorded.unpriced_calls, 'unpriced call')}.")
    say("\n".join(["", *lines, *bound_caveats(found.baseline), DISCLAIMER, ""]), "dim")

    if found.chosen is found.baseline and not picked:
        say(f"No saving: no point saves {MIN_SAVING:.0%} after re-fetches, is as safe and passes the check.", "bold")
        return
    say(f"Chosen: #{found.chosen.number}, {_cost(found.chosen)}", "bold")
    say(f"  {found.chosen.name}")
    if not picked:
        say(
            "The cheapest after re-fetches that adds no unseen result, no overflow,\n"
            "no turn without a rule and no warning of `tracekit check`.",
            "dim",
        )


def _print_points(points: list[tuple[str, Point]], overflows: bool) -> None:
    columns = ["#", "Policy", "Cost", "Rules out", "Reused", "Unseen", "Overflows"][: 6 + overflows]
    rows = []
    for name, point in points:
        rules = f"{point.rule_turns_out:,}" + (f" (+{point.rule_turns_added:,})" if point.rule_turns_added else "")
        counts = f"{point.reused_results:,}", f"{point.unseen_results:,}", f"{point.simulated.overflows:,}"
        rows.append([str(point.number), name, _cost(point), rules, *counts][: len(columns)])
    print_table(columns, rows, left=(1,))


def _cost(point: Point) -> str:
    if point.saving_usd is not None:
        return saving_range(point)
    return change(point.recorded.prompt_tokens, point.refetched.prompt_tokens)


def _label(point: Point, said_once: Collection[str]) -> str:
    """A line for each section that the point sets. A setting with no words of its own is shown by its key."""
    lines: defaultdict[str, list[str]] = defaultdict(list)
    for key, value in point.settings.items():
        section, _, name = key.rpartition(".")
        if key in _WORDS:
            lines[section].append(_WORDS[key](attrgetter(key)(point.policy)))
        elif key == "max_window" and point.policy.max_window and "compress.soft_ratio" in point.settings:
            lines["compress"].append(f"of at most {tokens(point.policy.max_window)}")
        else:
            lines[section] += [] if key in said_once else [f"{name}={typed(value)}"]
    return "\n".join(" ".join([section, *words]).strip() for section, words in lines.items()) or point.name


def _unvaried(points: list[Point]) -> dict[str, str]:
    """The settings of a section that have no words, and one value wherever they are set."""
    values: defaultdict[str, set[str]] = defaultdict(set)
    for key, value in (setting for point in points for setting in point.settings.items()):
        if "." in key and key not in _WORDS:
            values[key].add(typed(value))
    return {key: min(found) for key, found in values.items() if len(found) == 1}


def print_points(found: Sweep, output: Format) -> None:
    """Every point, as CSV or Markdown."""
    rows = found.rows()
    print_rows(list(rows[0]), [list(row.values()) for row in rows], output)
    for line in bound_caveats(found.baseline):
        note(line)


def note_written(point: Point, out: Path) -> None:
    note(f"Wrote {out}. Look closer with: tracekit simulate RUN --policy {out}")
    for remark in objections(point.policy).values():
        note(f"`tracekit check` will report {remark.code}: {remark.message}")


def progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(
            f"\rReplaying: {done / total:.0%}" if done < total else f"\r{'':16}\r", end="", file=sys.stderr, flush=True
        )
