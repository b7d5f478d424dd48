"""Codex's `apply_patch` format and unified diffs, as write actions."""

import re
from typing import Literal

from tracekit.importers.fields import path_of
from tracekit.model import Action

BEGIN = "*** Begin Patch"
_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: ([^\r\n]+)", re.MULTILINE)
_MOVE = re.compile(r"^\*\*\* Move to: ([^\r\n]+)", re.MULTILINE)
_ADDED, _REMOVED = re.compile(r"\n\+(.*)"), re.compile(r"\n-(.*)")
CHANGES: dict[str, Literal["create", "edit", "delete"]] = {"add": "create", "update": "edit", "delete": "delete"}


def patch_actions(patch: str, cwd: str | None) -> list[Action]:
    parts = _FILE.split(patch.partition("*** End Patch")[0])
    actions = []
    for verb, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        move = _MOVE.search(body)
        actions += diff_actions(verb.lower(), path.strip(), body, move[1].strip() if move else None, cwd)
    return actions


def diff_actions(verb: str, path: str, diff: str, moved_to: str | None, cwd: str | None) -> list[Action]:
    added, removed = "\n".join(_ADDED.findall(f"\n{diff}")), "\n".join(_REMOVED.findall(f"\n{diff}"))
    write = Action("write", path_of(moved_to or path, cwd), CHANGES.get(verb, "edit"), added=added, removed=removed)
    return [Action("write", path_of(path, cwd), "delete"), write] if moved_to else [write]
