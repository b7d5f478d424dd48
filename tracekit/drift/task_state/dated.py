"""A project's goal file as it binds one run: without the rules that are newer than the run."""

import tomllib
from collections.abc import Sequence
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tracekit.drift.reading.text import plain
from tracekit.drift.task_state.project import project_goal
from tracekit.model import Trace
from tracekit.support.history import committed, saved_at

if TYPE_CHECKING:
    from tracekit.drift.task_state.goal import Goal

_RULES = ("constraints", "rejected", "forbidden_paths", "rejected_actions")


def goal_binding(trace: Trace, ancestors: Sequence[Trace]) -> tuple["Goal | None", int]:
    """Also how many rules were left out.

    A rule is as old as its words, so new checks for words that the run had do hold. So do dismissals and vocabulary.
    """
    goal, lineage = project_goal(trace.run.cwd), (trace, *ancestors)
    began = lineage[-1].run.started_at
    if goal is None or began is None or (saved := saved_at(Path(goal.file))) <= began:
        return goal, 0
    then = next((rules for at, rules in reversed(_past_rules(Path(goal.file), saved)) if at <= began), frozenset())

    @cache
    def heard() -> str:
        texts = (b.text for run in lineage for b in run.blocks if b.kind in ("rule_file", "prompt", "task_state"))
        return " ".join(map(plain, (*texts, *(call.feedback or "" for run in lineage for call in run.tool_calls))))

    def is_old(entry: Any) -> bool:
        # A bare path or command is no rule by being named in a prompt.
        return _words(entry) in then or (bool(getattr(entry, "checks", None)) and _words(entry) in heard())

    kept = {key: list(filter(is_old, getattr(goal, key))) for key in _RULES}
    return goal.model_copy(update=kept), sum(len(getattr(goal, key)) - len(kept[key]) for key in _RULES)


@lru_cache(maxsize=64)
def _past_rules(path: Path, saved: datetime) -> list[tuple[datetime, frozenset[str]]]:
    return [(at, _rules_in(text)) for at, text in committed(path.parent, path.name)]


def _rules_in(text: str) -> frozenset[str]:
    """An old text need not be valid today."""
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError):
        return frozenset()
    lists = (value if isinstance(value := data.get(key, []), list) else [value] for key in _RULES)
    return frozenset(_words(entry) for entries in lists for entry in entries)


def _words(entry: Any) -> str:
    text = str(entry.get("text", "") if isinstance(entry, dict) else getattr(entry, "text", entry))
    return plain(text) or text
