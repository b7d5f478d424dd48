"""The task state at each turn, from what the run had seen by then."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from tracekit.drift.reading.lexicon import Lexicon
from tracekit.drift.reading.text import sentences
from tracekit.drift.records import Rule
from tracekit.drift.shifts import holds, objective_text, task
from tracekit.drift.task_state.block import Rejection, TaskState, parse_task_state
from tracekit.drift.timeline import Item
from tracekit.drift.walk import RuleWalk, Walk
from tracekit.model import Block, ToolCall, Trace

if TYPE_CHECKING:
    from tracekit.drift.task_state.goal import Goal

T = TypeVar("T")
_MAX_QUESTIONS = 3


def task_states(trace: Trace, ancestors: Sequence[Trace] = (), goal: "Goal | None" = None) -> dict[int, TaskState]:
    """The state that each turn began with, by turn number, and under the next number the state at the end of the run.

    One pass. Turns between which nothing changed share one object.
    """
    return states_of(RuleWalk(trace, ancestors, goal))


def states_of(walk: Walk) -> dict[int, TaskState]:
    """Takes a new walk to its end, after which it has the rules too."""
    keeper, turns, states = _Keeper(walk), walk.trace.turns, {}
    done = 0
    for item in walk:
        while done < len(turns) and turns[done].seq < item.at.seq:
            states[turns[done].turn or 0] = keeper.state()
            done += 1
        keeper.note(item)
    last = (turns[-1].turn or 0) if turns else 0
    return states | dict.fromkeys([*(call.turn or 0 for call in turns[done:]), last + 1], keeper.state())


def task_state_at(
    trace: Trace, ancestors: Sequence[Trace] = (), goal: "Goal | None" = None, *, at: int | None = None
) -> TaskState:
    """The state that turn `at` began with; by default, or past the last turn, the state at the end."""
    states = task_states(trace, ancestors, goal)
    return states[min((turn for turn in states if at is not None and turn >= at), default=max(states))]


class _Keeper:
    def __init__(self, walk: Walk) -> None:
        self.walk = walk
        self.declared = TaskState()  # the harness's own block
        self.declared_at = -1  # the number of requests by then
        self.todo: list[str] = []
        self.questions: tuple[str, ...] = ()
        self._key: object = None
        self._state = TaskState()

    def note(self, item: Item) -> None:
        record = item.record
        if item.trace is not self.walk.trace:
            return
        if isinstance(record, ToolCall):
            self.questions = ()
            for action in record.actions:
                if action.kind == "todo" and record.outcome in ("ok", "unknown"):
                    self.todo = action.added.splitlines()
        elif isinstance(record, Block) and record.kind == "task_state":
            self.declared, self.declared_at = parse_task_state(record.text), len(self.walk.requests)
        elif isinstance(record, Block) and record.kind in ("reply", "prompt"):
            lines = record.text[-600:].splitlines() if record.kind == "reply" else []
            asked = [line.rpartition(". ")[2].strip("-*# ") for line in lines if line.rstrip().endswith(("?", "？"))]
            self.questions = tuple(asked[-_MAX_QUESTIONS:])

    def state(self) -> TaskState:
        key = (self.walk.book.version, len(self.walk.requests), self.declared, self.todo, self.questions)
        if key != self._key:
            self._key, self._state = key, self._build()
        return self._state

    def _build(self) -> TaskState:
        walk, declared, goal = self.walk, self.declared, self.walk.given.goal
        request = objective_text(walk.requests)
        in_force = [rule for rule in walk.book.live.values() if not rule.dismissed]
        # What can be checked comes first, and the newest first within that.
        own = sorted((rule for rule in reversed(in_force) if rule.origin != "rule_file"), key=lambda r: not r.checks)
        standing = sorted((rule for rule in in_force if rule.origin == "rule_file"), key=lambda r: not r.checks)
        criteria = [text for asked in task(walk.requests) for text in _criteria(asked.block.text, walk.lexicon)]
        reasons = {entry.text: entry.reason for entry in (*declared.rejected, *(goal.rejected if goal else ()))}
        # The harness's wording is taken only while it is the human's objective.
        is_current = self.declared_at == len(walk.requests) and holds(declared.objective, walk.requests) == "kept"
        return TaskState(
            objective=(goal and goal.objective) or (is_current and declared.objective) or request or declared.objective,
            constraints=_once(rule.quote for rule in own if rule.kind == "constraint"),
            acceptance=_once(goal.acceptance if goal else (), declared.acceptance, criteria),
            done=_once(
                goal.done if goal else (), declared.done, (line[4:] for line in self.todo if line.startswith("[x]"))
            ),
            rejected=_once(_rejection(rule, reasons) for rule in own if rule.kind == "rejection"),
            next=_once(
                goal.next if goal else (), declared.next, (line[4:] for line in self.todo if not line.startswith("[x]"))
            ),
            open_questions=_once(goal.open_questions if goal else (), declared.open_questions, self.questions),
            standing=_once(rule.quote for rule in standing),
        )


@lru_cache(maxsize=64)
def _criteria(request: str, lexicon: Lexicon) -> list[str]:
    stated = (said for said in sentences(request) if lexicon.find("acceptance", " ".join(said[:3])))
    return [said.text for said in stated if not said.text.endswith((":", "："))]


def _once(*groups: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(entry for group in groups for entry in group))


def _rejection(rule: Rule, reasons: dict[str, str]) -> Rejection:
    return Rejection(rule.subject, rule.quote) if rule.subject else Rejection(rule.quote, reasons.get(rule.quote, ""))
