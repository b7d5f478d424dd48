"""Reads a run's timeline into steps, giving each block its slot.

Each recorded edit of the context belongs to the section of a policy file that would replace it: a summary to
`compress`, a cleared result to `offload`. A replay leaves out the edits of the sections that its policy has.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tracekit.cost.pricing import Rate
from tracekit.model import Block, Call, ContextChange, Trace, Usage
from tracekit.policies.context import PARTS, Item
from tracekit.policies.pointers import stated_tokens
from tracekit.policies.replay.cache import UNOBSERVED, CacheRecord
from tracekit.policies.replay.intent import Intent
from tracekit.policies.replay.totals import ITEMISED

SPARE_SLOTS = 3  # after each step's blocks: for what policies append, for their tail, and for re-fetched results
_SECTION_OF_KIND = {"task_state": "todo_state", "recall": "memory"}
_CAME_WITH_SUMMARY = ("summary", "injected", "rule_file", "todo", "unlogged")


class Arrival(NamedTuple):
    seq: int
    item: Item  # each replay takes a copy
    section: str | None  # the section whose recorded form made it
    stands_for: int | None  # the seq of the tool result that it replaced
    whole_tokens: int | None  # the size that a pointer states for its result


class Departure(Struct, gc=False):
    seq: int
    slot: int
    section: str | None


class Wipe(NamedTuple):
    """A change that takes with it whatever a replay holds from a slot on and the recording does not."""

    first_slot: int
    section: str | None


class Appended(Struct, gc=False):
    """A step that only adds to the end of the prompt, as most do. Every policy sees it alike."""

    first_slot: int
    sizes: list[int]  # by slot, from that one on
    tokens: int
    marked: list[int]  # the places of the items that have rules, or are no plain history


class Step(Struct, kw_only=True):
    """A call that carried the run's context, and what happened since the one before."""

    call: Call
    usage: Usage
    billed: bool  # False when `usage` is an estimate that no total includes
    arrivals: list[Arrival]
    departures: list[Departure]
    wipes: list[Wipe]
    compactions: int
    failed_overflows: int
    first_slot: int
    notes_slot: int  # the first of its spare slots
    held: int = 0  # the tokens of the recorded blocks in context
    surplus: int = 0  # by how much those exceed the recorded prompt
    cache: CacheRecord = UNOBSERVED
    appended: Appended | None = None
    rate: Rate | None = None  # of a plain turn, which `Stage.bill_plain_turn` can bill
    least_read: int = 0  # the shortest prefix that its model caches


class StepReader:
    def __init__(self, intent: Intent) -> None:
        trace, self.carried = intent.trace, intent.carried
        blocks = list(_with_loaded_tools_apart(trace))
        self.slots = {block.seq: slot for slot, block in enumerate(block for block in blocks if block.pinned)}
        self.head_slot = len(self.slots)
        self.next_slot = self.head_slot + 1
        self.blocks, self.changes = blocks[::-1], trace.changes[::-1]  # still to come, the next one last
        self.kinds = {change.seq: change.kind for change in trace.changes}
        self.leaving = sorted((b for b in blocks if b.until is not None), key=lambda b: -(b.until or 0))
        self.opening = _opening(trace)
        self.stand_ins = _stand_ins_by_size(trace, _stand_ins(trace, self.kinds))
        self.replaced = set(self.stand_ins.values())
        self.started = False

    def step(self, call: Call, usage: Usage, billed: bool, failed: int) -> Step:
        changes: list[ContextChange] = []
        while self.changes and self.changes[-1].seq < call.seq:
            changes.append(self.changes.pop())
        # What happened before a run's first call is its starting point, whatever the policy.
        summarised = [c.seq for c in changes if c.kind in ("compaction", "rewrite")] if self.started else []
        first_slot, arrivals = self.next_slot, []
        while self.blocks and self.blocks[-1].seq < call.seq:
            block = self.blocks.pop()
            if self.started or block.in_context(call.seq):
                arrivals.append(self._arrival(block, max((s for s in summarised if s < block.seq), default=None)))
            else:
                self.slots.pop(block.seq, None)
        gone = []
        while self.leaving and (self.leaving[-1].until or 0) <= call.seq:
            if (block := self.leaving.pop()).seq in self.slots:
                gone.append(block)
        step = Step(
            call=call,
            usage=usage,
            billed=billed,
            arrivals=arrivals,
            departures=[Departure(block.seq, self.slots[block.seq], self._remover(block)) for block in gone],
            wipes=[self._wipe(change, gone) for change in changes if change.kind != "rewrite" and self.started],
            compactions=sum(change.kind == "compaction" and not change.inherited for change in changes),
            failed_overflows=failed,
            first_slot=first_slot,
            notes_slot=self.next_slot,
        )
        step.appended = _appended(step, first_slot if self.started else 0)
        self.next_slot += SPARE_SLOTS
        self.started = True
        return step

    def _arrival(self, block: Block, change: int | None) -> Arrival:
        if not block.pinned:
            self.slots[block.seq] = self.next_slot
            self.next_slot += 1
        section, original = _SECTION_OF_KIND.get(block.kind), self.stand_ins.get(block.seq)
        if original in self.slots:
            section = "offload"
        elif change is not None and section is None and not block.pinned:
            came_with_it = self.kinds[change] == "compaction" and block.kind in _CAME_WITH_SUMMARY
            section = "compress" if came_with_it or block.inherited else None
        pinned = block.pinned or block.seq in self.opening
        part = PARTS.get(block.kind, "fixed" if pinned else "history")
        item = Item(block.kind, block.source, part, block.text, block.tokens, block.turn, self.slots[block.seq])
        item.name, item.tool_call_id, item.pinned, item.seq = block.name, block.tool_call_id, pinned, block.seq
        item.present = True
        item.rules, item.hidden_rules = self.carried.get(block.seq, ((), ()))
        whole_tokens = stated_tokens(block.text) if block.kind == "pointer" else None
        return Arrival(block.seq, item, section, original if section == "offload" else None, whole_tokens)

    def _remover(self, block: Block) -> str | None:
        if block.seq in self.replaced:
            return "offload"
        if block.kind in _SECTION_OF_KIND and self.kinds.get(block.until or 0) != "compaction":
            return _SECTION_OF_KIND[block.kind]
        trimmed = self.kinds.get(block.until or 0) in ("compaction", "rewrite")
        return "compress" if trimmed and not block.pinned else None

    def _wipe(self, change: ContextChange, gone: list[Block]) -> Wipe:
        first = 0
        if change.kind == "undo":
            first = min((self.slots[b.seq] for b in gone if b.until == change.seq), default=self.next_slot)
        return Wipe(first, "compress" if change.kind == "compaction" else None)


def _appended(step: Step, unused: int) -> Appended | None:
    """No earlier step has a slot from `unused` on."""
    if step.departures or step.wipes or step.compactions or step.failed_overflows or not step.arrivals:
        return None
    if any(each.section or each.whole_tokens or each.item.slot < unused for each in step.arrivals):
        return None
    items = [arrival.item for arrival in step.arrivals]
    by_slot = {item.slot: item.tokens for item in items}
    sizes = [by_slot.get(slot, 0) for slot in range(min(by_slot), max(by_slot) + 1)]
    marked = [
        place
        for place, item in enumerate(items)
        if item.rules or item.hidden_rules or item.part != "history" or item.source in ITEMISED
    ]
    return Appended(min(by_slot), sizes, sum(sizes), marked)


def _opening(trace: Trace) -> set[int]:
    """The rule files and notes with which a client opens a context, and opens it again after each summary."""
    marks = sorted(
        [(call.seq, False) for call in trace.calls if call.purpose in ("main", "subagent")]
        + [(change.seq, True) for change in trace.changes if change.kind in ("compaction", "clear")],
        reverse=True,
    )
    found, fresh = set(), True
    for block in trace.blocks:
        while marks and marks[-1][0] < block.seq:
            fresh = marks.pop()[1]
        if fresh and (block.kind == "rule_file" or (block.kind == "injected" and block.source == "fixed")):
            found.add(block.seq)
    return found


def _stand_ins(trace: Trace, changes: Mapping[int, str]) -> dict[int, int]:
    """By the seq of a pointer or a shortened result, the seq of the whole result that it replaced."""
    results: defaultdict[str, list[Block]] = defaultdict(list)
    for block in trace.blocks:
        if block.kind in ("tool_result", "pointer") and block.tool_call_id:
            results[block.tool_call_id].append(block)
    return {
        later.seq: whole.seq
        for whole, *others in results.values()
        for later in others[:1]
        if whole.kind == "tool_result" and changes.get(whole.until or 0) == "rewrite" and later.size < whole.size
    }


def _stand_ins_by_size(trace: Trace, known: dict[int, int]) -> dict[int, int]:
    """Where no id links them, a pointer stands for the first result of about its size that its rewrite removed."""
    rewrites = {change.seq for change in trace.changes if change.kind == "rewrite"}
    marks = sorted([*rewrites, *(call.seq for call in trace.calls)])
    found, linked = dict(known), set(known.values())
    removed: defaultdict[int, list[Block]] = defaultdict(list)
    for block in trace.blocks:
        if block.kind == "tool_result" and block.until in rewrites and block.seq not in linked:
            removed[block.until].append(block)
        elif block.kind == "pointer" and block.seq not in known and (size := stated_tokens(block.text)):
            place = bisect_left(marks, block.seq)
            results = removed[marks[place - 1]] if place else []
            if whole := next((result for result in results if size / 2 <= result.tokens <= size * 2), None):
                results.remove(whole)
                found[block.seq] = whole.seq
    return found


def _with_loaded_tools_apart(trace: Trace) -> Iterator[Block]:
    """Schemas that a tool call loaded belong to its turn: a client forgets them when it summarises that turn."""
    taken = {block.seq for block in trace.blocks} | {change.seq for change in trace.changes}
    tools, standing, after_result = None, 0, False
    for block in trace.blocks:
        if block.kind in ("tool_result", "prompt", "task", "summary"):
            after_result = block.kind == "tool_result"
        elif block.kind == "tools":
            free_seq, tools = tools and tools.until, block
            if after_result and block.tokens > standing and free_seq == block.seq - 1 and free_seq not in taken:
                yield replace(block, seq=block.seq - 1, text="", tokens=block.tokens - standing, pinned=False)
                block = replace(block, tokens=standing)
            standing = block.tokens
        yield block
