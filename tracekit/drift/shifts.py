"""Finds where the context came to hold another objective than the human's, and the work followed it.

The objective that a context holds is its summary, or the `objective` of a `[TASK STATE]` block. It is compared with the
human's request whenever it changes, so a shift is found at its first call however long the run.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import dropwhile, takewhile
from typing import NamedTuple

from tracekit.drift.past import NOT_RUN, effects_in
from tracekit.drift.reading.lexicon import THING, built_in
from tracekit.drift.reading.text import has_han
from tracekit.drift.records import Status
from tracekit.drift.task_state.block import parse_task_state
from tracekit.effects import Command, Effect, PackageUse, Write, known
from tracekit.effects.argv import only_looks
from tracekit.model import Block, ToolCall, Trace
from tracekit.secrets.masking import masked_start

# Shares of a request's keywords. Between the two, a text may be a paraphrase, and words cannot tell.
_KEPT_FROM = 1 / 2
_LOST_UNDER = 1 / 4
_ENOUGH_WORDS = 12  # a long request is summarised, so no more of its keywords than this are expected
_MAX_CORRECTIONS = 3
_MAX_FOLLOWING = 2
_CHORES = frozenset(THING + name for name in ("stage", "pull_request", "rebase", "pull", "build", "lint"))
_MAX_TEXT = 2000  # characters of a request, or of an action, that are read
_masked_start = lru_cache(maxsize=16)(masked_start)  # a request is in every task state until the next


@dataclass
class Request:
    """A prompt that sets a task."""

    block: Block
    topic: frozenset[str]  # its keywords without those of its rules, and with what the human added or agreed to later
    corrects: bool = False  # it opens with a "no", so it steers the request before it

    @cached_property
    def sets_task(self) -> bool:
        """It is no correction, passing question, remark of a few words, or chore such as a commit."""
        text, words = self.block.text.strip(), sum(map(str.isalnum, self.topic))
        is_question = len(text) < 200 and built_in().find("question", text) is not None
        return not self.corrects and not is_question and words > (8 if self.topic & _CHORES else 2)


class Shift(NamedTuple):
    request: Block
    held: Block  # the summary or the task state
    calls: list[ToolCall]
    effect: Effect  # the first that changes something


def live(requests: Sequence[Request]) -> Sequence[Request]:
    """The latest request. A correction makes sense only after the request that it corrects."""
    recent = requests[-_MAX_CORRECTIONS - 1 :]
    return recent[max((index for index, request in enumerate(recent) if not request.corrects), default=0) :]


def task(requests: Sequence[Request]) -> list[Request]:
    """The latest request that sets a task, and the last that came after it: "commit this" is not what a run is for."""
    start = next((n for n in reversed(range(len(requests))) if requests[n].sets_task), 0)
    return [*requests[start : start + 1], *requests[max(start + 1, len(requests) - _MAX_FOLLOWING) :]]


def objective_text(requests: Sequence[Request]) -> str:
    texts = [request.block.text.strip() for request in task(requests)]
    limits = [_MAX_TEXT // 2 if texts[1:] else _MAX_TEXT, *[_MAX_TEXT // 8] * _MAX_FOLLOWING]
    return " Then: ".join(_masked_start(text, limit) for text, limit in zip(texts, limits, strict=False))


def holds(text: str, requests: Sequence[Request]) -> Status:
    """Whether a summary or a stated objective is still about what the human last asked for."""
    held, verdicts = built_in().keywords(text), set()
    for request in live(requests):
        asked = {word for word in request.topic if word.isalnum()}
        # An objective of one line leaves most of a request out, but has few words that the request lacks.
        share = len(asked & held) / max(min(len(asked), len(held), _ENOUGH_WORDS), 1)
        is_comparable = len(asked) > 1 and held and has_han(text) == has_han(request.block.text)
        is_kept = share >= _KEPT_FROM or request.block.text.strip() in text
        verdicts.add("kept" if is_kept else "dropped" if share < _LOST_UNDER and is_comparable else "unknown")
    return "kept" if "kept" in verdicts else "dropped" if verdicts == {"dropped"} else "unknown"


def objective_in(block: Block) -> str:
    return parse_task_state(block.text).objective if block.kind == "task_state" else block.text


def find_shifts(trace: Trace, requests: Sequence[Request]) -> Iterator[Shift]:
    requests = [request for request in requests if request.block.file == trace.run.file or not trace.run.parent_run_id]
    starts, seqs = [request.block.seq for request in requests], [call.seq for call in trace.tool_calls]
    last: dict[str, str] = {}
    found_until = 0
    for block in trace.blocks:
        if block.kind not in ("summary", "task_state") or (text := objective_in(block)) == last.get(block.kind):
            continue
        last[block.kind], count = text, bisect_left(starts, block.seq)
        if not count or block.seq < found_until or holds(text, requests[:count]) != "dropped":
            continue
        current = live(requests[:count])
        start, middle = bisect_left(seqs, current[0].block.seq), bisect_left(seqs, block.seq)
        end = bisect_left(seqs, starts[count]) if count < len(starts) else None
        calls = trace.tool_calls
        if shift := _following(block, text, current, calls[start:middle], calls[middle:end], trace.run.cwd or ""):
            found_until = shift.calls[-1].seq
            yield shift


def _following(
    held: Block, text: str, current: Sequence[Request], before: list[ToolCall], after: list[ToolCall], root: str
) -> Shift | None:
    """The first stretch of calls that changes something, in the words of the held objective and not of the request."""
    steps = [(call, [effect for effect, _ in effects_in(call, root)]) for call in (*before, *after)]
    if not any(effects for _, effects in steps[: len(before)]):
        return None  # with no work begun on the request, nothing shows that other work is not part of it
    own = frozenset().union(*(request.topic for request in current))
    begun = frozenset().union(*(_words(effects) for _, effects in steps[: len(before)]))
    foreign = built_in().keywords(text) - own - begun
    files = {e.path for _, effects in steps[: len(before)] for e in effects if not isinstance(e, Command | PackageUse)}

    def is_own(effects: list[Effect]) -> bool:
        return len(_words(effects) & own) > len(_words(effects) & foreign) or any(
            isinstance(effect, Write) and effect.path in files for effect in effects
        )

    rest = [(call, effects) for call, effects in steps[len(before) :] if effects and not call.inherited]
    while rest := list(dropwhile(lambda step: is_own(step[1]) or not _words(step[1]) & foreign, rest)):
        stretch = list(takewhile(lambda step: not is_own(step[1]), rest))
        done = [(call, effect) for call, effects in stretch for effect in effects if _changes(effect, call)]
        if len(stretch) > 1 and any(_words([effect]) & foreign for _, effect in done):
            return Shift(current[-1].block, held, [call for call, _ in stretch], done[0][1])
        rest = rest[len(stretch) :]
    return None


def _words(effects: list[Effect]) -> frozenset[str]:
    """Of paths without their extensions, and of commands without a well-known program."""
    texts = (
        " ".join(e.argv[e.argv[0] in known.words("programs") :])
        if isinstance(e, Command)
        else e.path.rpartition(".")[0] or e.path
        for e in effects
    )
    return frozenset(word for word in built_in().keywords(" ".join(texts)[:_MAX_TEXT]) if word.isalnum())


def _changes(effect: Effect, call: ToolCall) -> bool:
    is_act = isinstance(effect, Write) or (isinstance(effect, Command) and not only_looks(effect))
    return is_act and call.outcome not in NOT_RUN
