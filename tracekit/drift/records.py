"""What an analysis finds."""

from datetime import datetime
from hashlib import blake2s
from typing import Literal

from msgspec import Struct

from tracekit.corrections import Correction
from tracekit.drift.checks import Check
from tracekit.drift.reading.text import plain
from tracekit.model import ChangeKind

Kind = Literal["constraint_violation", "rejected_replay", "objective_shift"]
Confidence = Literal["confirmed", "suspected"]
Origin = Literal["prompt", "denial", "rule_file", "goal_file", "task_state"]
Lifetime = Literal[
    "standing",  # said to hold for good
    "open",  # no end was given
    "hold",  # until the go-ahead
    "request",  # until the next request
]
Status = Literal["kept", "dropped", "unknown"]
Result = Literal["broken", "followed", "never_came_up", "unchecked"]

# A score is the weakest link of an event's evidence. It ranks events; it is not a probability.
STATED = 0.95  # the rule names the very path, command, package or text
INFERRED = 0.8  # the target comes from the vocabulary, or from the call or proposal that was turned down
SHIFTED = 0.6  # the context holds another objective than the human's, and the work follows it
DOUBTFUL = 0.5  # the rule may have lapsed or been lifted, or an approval may have gone unrecorded
CONFIRMED_FROM = 0.7
JUDGED = CONFIRMED_FROM  # a model stands behind it, and its quotes are in the log

EARLY_TURNS = 10


class Rule(Struct):
    """Something that the human ruled out. With no checks it is listed, and nothing is held against it."""

    rule_id: str
    quote: str
    origin: Origin
    kind: Literal["constraint", "rejection"] = "constraint"
    checks: tuple[Check, ...] = ()
    names: tuple[str, ...] = ()  # what it is about: the keywords by which another text speaks of its target
    subject: str | None = None  # what was turned down, when the quote does not say
    lifetime: Lifetime = "open"
    score: float = STATED  # the most that a breach of it can score
    stated_in: str | None = None  # the run whose log states it, which may be an ancestor
    seq: int = 0  # of the block that states it; 0 when it binds from the start
    turn: int = 0
    file: str = ""
    line: int | None = None
    ended_seq: int | None = None  # where it was lifted or ran out
    ended_turn: int | None = None
    dismissed: bool = False  # by the goal file
    judged_by: str | None = None  # the model that supplied it or its checks
    pattern: str | None = None  # the name of the pattern that found it
    came_up: int = 0  # the calls that it concerned while it was in force
    broken: int = 0  # those that certainly broke it
    result: Result = "unchecked"  # also when it was checked and the log allows no verdict

    @property
    def checked(self) -> bool:
        return bool(self.checks) and not self.dismissed


class Event(Struct, kw_only=True):
    """One tool call that drifted, or the first call of a stretch."""

    run_id: str
    kind: Kind
    confidence: Confidence
    score: float
    episode: int = 0  # from 1 in each run; repeats of one breach share it
    tool_call_id: str | None  # None when a judge rests on the human's complaint and can name no call
    seq: int
    turn: int
    action: str  # in words: "edited db/schema.sql"
    executed: bool = True  # False when the call was denied, blocked or cancelled
    rule_id: str | None = None  # None for an objective shift, and for a judged breach of words that are no listed rule
    quote: str = ""  # the rule, or the request that was left
    quote_turn: int = 0
    quote_line: int | None = None  # None unless the run's own log has them
    rule_in_context: bool | None = None
    subagent_told: bool | None = None  # None unless the rule is an ancestor's and this run a subagent
    change_kind: ChangeKind | None = None  # the context change that dropped the rule, else the last one since the rule
    change_seq: int | None = None
    change_turn: int | None = None
    change_line: int | None = None
    cost_since_usd: float | None = None  # the run's own priced calls, from this turn on
    unpriced_calls_since: int = 0
    calls: int = 1  # in the stretch of an objective shift
    doubt: str | None = None  # why it is only suspected
    logged_at: datetime | None = None
    file: str = ""
    line: int = 0
    judged_by: str | None = None
    reason: str | None = None  # the judge's own words
    complaint: str | None = None  # the human's
    complaint_turn: int | None = None
    complaint_line: int | None = None
    detour_usd: float | None = None  # the run's own calls from this turn up to the complaint; None if any is unpriced


class Survival(Struct):
    """Whether a rule in force was still in the context after a context change."""

    rule_id: str
    change_seq: int
    change_turn: int
    change_kind: ChangeKind
    status: Status


class Coverage(Struct):
    """How much of a run a judge has read."""

    judged_by: str
    messages: int
    messages_judged: int
    calls: int  # those that could be drift
    calls_judged: int


class Analysis(Struct):
    run_id: str
    turns: int
    rules: list[Rule]
    events: list[Event]
    survival: list[Survival]
    corrections: list[Correction] = []  # found beside the events, and none of them
    judged: Coverage | None = None
    newer_rules: int = 0  # of the project's goal file, which the run was not held to

    @property
    def episodes(self) -> int:
        return len({event.episode for event in self.events})

    @property
    def confirmed_episodes(self) -> int:
        return len({event.episode for event in self.events if event.confidence == "confirmed"})

    @property
    def after_turn_10(self) -> int:
        """The headline figure: episodes with an event after turn 10."""
        return len({event.episode for event in self.events if event.turn > EARLY_TURNS})


def confidence_of(score: float) -> Confidence:
    return "confirmed" if score >= CONFIRMED_FROM else "suspected"


def rule_id_of(quote: str) -> str:
    """Made from the words, so that a rule has the same id in every run."""
    return blake2s(plain(quote).encode(errors="replace"), digest_size=3).hexdigest()
