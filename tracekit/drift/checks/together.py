"""Ties one change to another: "after editing schema.prisma, run `prisma generate`"."""

from dataclasses import dataclass
from typing import Literal

from tracekit.drift.checks.base import some
from tracekit.drift.checks.form import FormCheck
from tracekit.drift.past import Past
from tracekit.effects import Command, Effect, Write, paths
from tracekit.effects.argv import is_harmless, matches


@dataclass(frozen=True, kw_only=True)
class TogetherCheck(FormCheck):
    """When one of `paths` changes or one of `commands` runs, one of `then_run` or `then_change` must follow.

    It is judged when the run has ended, and the event is on the last such change. For several things that must all
    follow, write a check for each. `patterns` are sought in the text that the change adds.
    """

    is_owed = True

    kind: Literal["together"] = "together"
    paths: tuple[str, ...] = ()
    """Files, folders or globs, as for path."""
    access: Literal["write", "create"] = "write"
    """create: only a new file counts."""
    commands: tuple[str, ...] = ()
    """Patterns, as for command."""
    then_run: tuple[str, ...] = ()
    """Commands, one of which must run after it."""
    then_change: tuple[str, ...] = ()
    """Paths, one of which must change in the same run, before or after."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.paths or self.commands) or not (self.then_run or self.then_change):
            raise ValueError("a together check needs paths or commands, and then_run or then_change")

    def concerns(self, effect: Effect, past: Past) -> bool:
        if isinstance(effect, Command):
            return matches(effect, self.commands) and not is_harmless(effect) and self.is_bad_form(effect.text)
        if not isinstance(effect, Write) or past.is_outside(effect.path) or effect.change == "restore":
            return False
        is_meant = paths.matches(effect.path, self.paths, past.root) and not paths.matches(effect.path, self.allowed)
        if not is_meant or (self.access == "create" and not past.is_new(effect)):
            return False
        kept = set(effect.removed.splitlines())  # an edit repeats the lines around its change
        return self.is_plain or self.is_bad_form("\n".join(x for x in effect.added.splitlines() if x not in kept))

    def breaks(self, effect: Effect, past: Past) -> bool:
        return True  # until it is settled

    def is_settled(self, effect: Effect, place: int, past: Past) -> bool:
        """The log cannot say what a subagent did."""
        has_run = max(past.last_run(self.then_run).place, past.last_subagent) > place or past.was_denied(self.then_run)
        changed = getattr(effect, "path", "")
        return has_run or changed in self.then_change or past.last_write(self.then_change, but=changed) > 0

    def watches(self) -> str:
        due = " or ".join(
            f"{verb} {some(what)}" for verb, what in (("run", self.then_run), ("change", self.then_change)) if what
        )
        return f"{self.access if self.paths else 'run'} {some((*self.paths, *self.commands))} and do not {due}"
