"""Which text of a rule file each run had. A run is held only to a text that is known to be older than it."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tracekit.rules.files import NAMES, Place, RuleFile, Version
from tracekit.secrets.masking import mask
from tracekit.support.git import repository_of
from tracekit.support.history import committed, saved_at
from tracekit.workspace import Workspace


class _Change(NamedTuple):
    at: datetime
    version: Version


def versions(file: RuleFile, runs: Sequence[Place], *, backdate: bool = False) -> dict[str, Version]:
    """By run, for those that had the file. With `backdate`, each run whose client reads it has today's text."""
    found, histories = {}, dict[str, list[_Change]]()
    copies = _copies(file, runs)
    for run in runs:
        name, copy = file.name_for(run), copies.get(run.run_id)
        if name and not copy and run.root_run_id in copies:
            copy = copies[run.root_run_id]._replace(seq=0)
        if backdate and (name or copy):
            found[run.run_id] = Version(file.text, "assumed")
        elif copy:
            found[run.run_id] = copy
        elif name and run.started_at:
            if name not in histories:
                histories[name] = _history(file, name, runs)
            changes = histories[name]
            place = bisect_right(changes, run.started_at, key=lambda change: change.at)
            if place and (version := changes[place - 1].version).text:
                found[run.run_id] = version
    return found


def _copies(file: RuleFile, runs: Sequence[Place]) -> dict[str, Version]:
    """By run. A kept text stands in for the repository when that has gone."""
    known = ((run, run.copies if file.root else run.kept | run.copies) for run in runs)
    return {run.run_id: copies[name] for run, copies in known for name in file.names if name in copies}


def keep(workspace: Workspace, runs: Sequence[Place], had: Sequence[tuple[RuleFile, dict[str, Version]]]) -> None:
    """Save what a run's own repository says that it had, for `drift`, and so that the audit outlasts the repository."""
    masked, changed = cache(mask), {}
    for run in (run for run in runs if run.run_id == run.root_run_id):
        found = {
            file.name: version._replace(text=masked(version.text))
            for file, held in had
            if (version := held.get(run.run_id)) and version.basis in ("git", "disk")
            if file.name in NAMES and file.root and Path(run.repository).is_relative_to(file.root)
        }
        if run.kept | found != run.kept:
            changed[run.run_id] = run.kept | found
    rows = [
        {"run_id": run_id, "name": name, "basis": version.basis, "text": version.text}
        for run_id, kept in changed.items()
        for name, version in kept.items()
    ]
    if rows:
        stale = (run.run_id for run in runs if run.root_run_id in changed)  # their drift was found without the texts
        workspace.save(stale, {"rule_files": rows, "drift_runs": []})


def _history(file: RuleFile, name: str, runs: Sequence[Place]) -> list[_Change]:
    """Oldest first: git's commits, else the copies in other runs' logs, and then the file as it is."""
    commits = committed(file.root, name, file.names) if file.root and repository_of(file.root) else ()
    changes = [_Change(at, Version(text, "git")) for at, text in commits]
    if not changes:
        copies = _copies(file, runs)
        dated = [(run.started_at, copies[run.run_id]) for run in runs if run.started_at and run.run_id in copies]
        changes = [_Change(at, Version(copy.text, "assumed")) for at, copy in sorted(dated)]
    if file.root:
        saved = saved_at(file.root / name)
        changes = [change for change in changes if change.at <= saved] + [_Change(saved, Version(file.text, "disk"))]
    return changes
