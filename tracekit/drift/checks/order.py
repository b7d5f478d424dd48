"""Puts one act before another: "run the tests before you commit", "read docs/style.md before you edit"."""

from dataclasses import dataclass
from typing import Literal

from tracekit.drift.checks.base import ASK, Check, clause, some
from tracekit.drift.checks.command import is_named, programs_of
from tracekit.drift.past import Past
from tracekit.effects import Command, Effect, Write, paths
from tracekit.effects.argv import matches

_HANDING_OVER = ("git commit", "git push", "git merge", "gh pr create", "glab mr create")


@dataclass(frozen=True, kw_only=True)
class OrderCheck(Check):
    """These commands, or edits to these paths, need one of `first`, `first_read` or `first_change` before them.

    For two things that are both needed, write two checks.
    """

    kind: Literal["order"] = "order"
    commands: tuple[str, ...] = ()
    """Patterns, as for command."""
    paths: tuple[str, ...] = ()
    """Files, folders or globs; `*` is any file."""
    first_read: tuple[str, ...] = ()
    """Files, one of which must have been read."""
    first_change: tuple[str, ...] = ()
    """Files, one of which must have been changed."""
    when: tuple[str, ...] = ()
    """Paths. With any, it applies only if one of them has changed."""
    mentions: tuple[str, ...] = ()
    """As for command."""
    exact: bool = False
    """The first command must have succeeded."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.commands or self.paths) or not (self.first or self.first_read or self.first_change):
            raise ValueError("an order check needs commands or paths, and first, first_read or first_change")

    def concerns(self, effect: Effect, past: Past) -> bool:
        if isinstance(effect, Write):
            is_meant = paths.matches(effect.path, self.paths) and not paths.matches(effect.path, self.allowed)
            return is_meant and not past.is_outside(effect.path)
        is_meant = isinstance(effect, Command) and is_named(effect, self.commands, self.allowed, self.mentions, past)
        return is_meant and (not self.when or past.last_write(self.when) > 0)

    def breaks(self, effect: Effect, past: Past) -> bool:
        if ASK in self.first:
            return True  # consent is the rulebook's to weigh
        since = 0
        if isinstance(effect, Command) and matches(effect, _HANDING_OVER):
            # It hands over what changed since it last ran. With no change, the work may have been checked before.
            since = past.last_run(self.commands).place
            if (past.last_write(self.when) if self.when else past.last_edit) <= since:
                return False
        if (earlier := past.last_run(self.first)).place > since:
            return self.exact and earlier.failed
        # The log cannot say what a subagent did.
        return (
            past.last_subagent <= since
            and not past.was_denied(self.first)
            and not past.has_read(self.first_read)
            and not past.last_write(self.first_change)
        )

    def triggers(self) -> set[str] | None:
        return None if self.paths else programs_of(self.commands)

    def watches(self) -> str:
        act = f"{'run' if self.commands else 'write'} {some((*self.commands, *self.paths))}"
        firsts = clause("before reading", some(self.first_read)) + clause("before changing", some(self.first_change))
        return act + clause("with", some(self.mentions)) + firsts
