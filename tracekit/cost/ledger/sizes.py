"""Anchors the sizes of blocks to recorded usage.

The growth from one prompt to the next is the size of what came between, and those blocks share it by length. Growth
that they cannot account for becomes an `unlogged` block. A prompt that grew too little has lost something. Afterwards
the blocks in context add up to each turn's prompt, or to more where the log does not say what was lost.
"""

from collections import defaultdict
from heapq import heappop, heappush
from operator import attrgetter
from statistics import median

from msgspec import Struct

from tracekit.model import TURN_PURPOSES, Block, Call, ContextChange, Source, Trace, Usage

_WRITTEN = ("reply", "reasoning", "tool_call")
_STRETCH = 1.75  # how much denser than the rest of its run a text can be
_FRAMING = 60  # tokens that a provider can spend on a block's role, id and tags
_SAMPLE_TOKENS = 250  # below this, framing hides the density of a text
_DENSITIES = (0.5, 3.0)  # real tokens per estimated token; anything outside is no text's doing


class _Turn(Struct, gc=False):
    """A turn that has usage, with what happened since the one before."""

    call: Call
    prompt: int
    before: Usage | None
    added: list[Block]
    changes: list[ContextChange]


def anchor(trace: Trace, no_text: str) -> None:
    turns, unsent = _turns(trace)
    if not turns:
        return
    densities = _densities(turns)
    context = _Context(no_text)
    for turn in turns:
        context.advance(turn, densities[turn.call.model])
    last = turns[-1].call
    _expect(unsent, last.usage, densities[last.model])
    if context.unlogged:
        trace.blocks = sorted(trace.blocks + context.unlogged, key=attrgetter("seq"))


def _turns(trace: Trace) -> tuple[list[_Turn], list[Block]]:
    """The turns, and the blocks that came after the last."""
    turns, blocks, changes = [], trace.blocks, trace.changes
    block = change = 0
    before = None
    for call in trace.calls:
        if call.purpose not in TURN_PURPOSES or call.usage is None or not (prompt := call.usage.prompt):
            continue
        first_block, first_change = block, change
        while block < len(blocks) and blocks[block].seq < call.seq:
            block += 1
        while change < len(changes) and changes[change].seq < call.seq:
            change += 1
        turns.append(_Turn(call, prompt, before, blocks[first_block:block], changes[first_change:change]))
        before = call.usage
    return turns, blocks[block:]


def _densities(turns: list[_Turn]) -> defaultdict[str | None, float]:
    """Real tokens per estimated token, by model: the median over the turns that mostly added input.

    It is rounded, so that one more turn rarely changes the sizes of the earlier ones.
    """
    samples = defaultdict(list)
    for turn in turns:
        if turn.before is None or turn.changes:
            continue
        written = read = 0
        for block in turn.added:
            if block.kind in _WRITTEN:
                written += block.tokens
            else:
                read += block.tokens
        if read >= max(_SAMPLE_TOKENS, written):
            density = (turn.prompt - turn.before.prompt - max(turn.before.output, written)) / read
            if _DENSITIES[0] <= density <= _DENSITIES[1]:
                samples[turn.call.model].append(density)
    known = {model: round(median(found), 2) for model, found in samples.items()}
    usual = median(known.values()) if known else 1.0
    return defaultdict(lambda: usual, known)


def _expect(blocks: list[Block], writer: Usage | None, density: float) -> None:
    """Size blocks before looking at the next prompt. What the model wrote is about as long as its billed output."""
    visible, thoughts, size = [], [], 0
    for block in blocks:
        block.tokens = round(block.tokens * density)
        if block.kind == "reasoning":
            thoughts.append(block)
        elif block.kind in _WRITTEN and not block.inherited:
            visible.append(block)
            size += block.tokens
    if writer is None or writer.output < size / 2:  # a placeholder count
        return
    if thoughts:  # logs withhold, shorten or encrypt reasoning, so its length says little
        readable = sum(block.tokens for block in thoughts if not block.opaque)
        _share(thoughts, max(writer.output - size, min(readable, writer.output // 2)))
        _share(visible, writer.output - _total(thoughts))
    elif writer.output <= _ceiling(size, visible):
        _share(visible, writer.output)


class _Context:
    """The blocks in context, from turn to turn."""

    def __init__(self, no_text: str) -> None:
        self._no_text = no_text
        self.unlogged: list[Block] = []
        self._live: dict[int, Block] = {}
        self._tokens = 0
        self._lost = 0  # by how much `_tokens` exceeds the last prompt
        self._leaving: list[tuple[int, int]] = []  # a heap of the live blocks' ends and seqs
        self._thoughts: list[Block] = []
        self._unexplained: list[Block] = []
        self._fixed: Block | None = None  # stands for a system prompt and tool schemas that the log omits

    def advance(self, turn: _Turn, density: float) -> None:
        seq = turn.call.seq
        if turn.changes or (self._leaving and self._leaving[0][0] <= seq):
            self._let_go(turn)
        _expect(turn.added, turn.before, density)
        added, sealed, expected = [], [], 0
        for block in turn.added:
            if block.until is None or block.until > seq:
                added.append(block)
                if block.kind == "reasoning":
                    self._thoughts.append(block)
                elif block.opaque and block.kind == "summary" and turn.before:
                    # An encrypted summary's length says nothing of its tokens: it is what the rest leaves over.
                    block.tokens = 1
                    sealed.append(block)
                expected += block.tokens

        spare, fixed_is_open = self._room(turn) - expected, False
        if spare < 0:
            fixed_is_open = self._make_room(turn, added, expected)
            added = [block for block in added if block.in_context(seq)]
            expected = _total(added)
            spare = self._room(turn) - expected
        if turn.before is None:
            fixed_is_open = not any(block.kind == "tools" for block in added)
        if spare < 0:
            self._squeeze(added, expected + spare)
        elif spare and not fixed_is_open and (sealed or expected + spare <= _ceiling(expected, added)):
            takers = sealed or [block for block in added if block.kind not in _WRITTEN] or added
            _share(takers, _total(takers) + spare)
        self._add(added)

        if (missing := turn.prompt - self._tokens) > 0:
            self._stand_in(turn.call, missing, "fixed" if fixed_is_open or turn.before is None else "unexplained")
        self._lost = self._tokens - turn.prompt

    def _room(self, turn: _Turn) -> int:
        """The tokens that the prompt leaves for its new blocks."""
        return turn.prompt - self._tokens + self._lost

    def _let_go(self, turn: _Turn) -> None:
        """Take out what the log says has left, and the unlogged blocks that went with it."""
        gone = []
        while self._leaving and self._leaving[0][0] <= turn.call.seq:
            if block := self._live.get(heappop(self._leaving)[1]):
                gone.append(block)
                self._drop(block)
        for change in turn.changes:
            if change.kind == "rewrite":
                continue
            start = 0
            if change.kind == "undo":
                start = min((block.seq for block in gone if block.until == change.seq), default=change.seq)
            while self._unexplained and self._unexplained[-1].seq > start:
                self._drop(self._unexplained.pop(), change.seq)
            self._lost = 0

    def _make_room(self, turn: _Turn, added: list[Block], expected: int) -> bool:
        """When the prompt grew too little, end the blocks that are known to go unannounced.

        True when the stand-in for the fixed part has ended, and needs a successor.
        """
        short = expected - self._room(turn)
        end, stark = turn.call.seq - 1, short > expected / 2
        # Providers discard earlier reasoning when a new request begins.
        if stark or any(block.kind in ("prompt", "task") for block in added):
            short = self._end_newest(self._thoughts, short, end)
        # The fixed part changes unannounced when history starts afresh: tools that were loaded on demand go.
        restarted = any(change.kind in ("compaction", "clear") for change in turn.changes)
        if short > expected / 10 and (restarted or any(block.pinned for block in added)):
            schemas = (block for block in self._live.values() if block.kind == "tools" and block.tokens > short)
            if outdated := self._fixed or (next(schemas, None) if restarted else None):
                self._drop(outdated, end)
                self._fixed = None
                return True
        if short > expected / 2:
            self._end_newest(self._unexplained, short, end)
        return False

    def _end_newest(self, blocks: list[Block], tokens: int, end: int) -> int:
        """End the newest of `blocks`, as many as come nearest to `tokens`. Gives what is left of `tokens`."""
        while blocks and tokens > 0:
            block = blocks[-1]
            present = block.until is None or block.until > end
            if present and block.tokens > 2 * tokens:
                break
            blocks.pop()
            if present:
                tokens -= block.tokens
                self._drop(block, end)
        return tokens

    @staticmethod
    def _squeeze(added: list[Block], room: int) -> None:
        """With no room at all, something older has gone, and the new blocks keep their expected sizes."""
        if room <= 0:
            return
        inputs = [block for block in added if block.kind not in _WRITTEN]
        left = room - (_total(added) - _total(inputs))
        if inputs and left >= _total(inputs) / 2:
            _share(inputs, left)
        else:
            _share(added, room)

    def _stand_in(self, call: Call, tokens: int, source: Source) -> None:
        block = Block(call.seq - 1, "unlogged", source, self._no_text, 0, tokens, pinned=source == "fixed")
        block.inherited, block.turn = call.inherited, call.turn or 0
        block.logged_at, block.file, block.line = call.logged_at, call.file, call.line
        self.unlogged.append(block)
        self._add([block])
        if block.pinned:
            self._fixed = block
        else:
            self._unexplained.append(block)

    def _add(self, blocks: list[Block]) -> None:
        for block in blocks:
            self._live[block.seq] = block
            self._tokens += block.tokens
            if block.until is not None:
                heappush(self._leaving, (block.until, block.seq))

    def _drop(self, block: Block, end: int | None = None) -> None:
        if end is not None:
            block.until = end
        if self._live.pop(block.seq, None) is not None:
            self._tokens -= block.tokens


def _total(blocks: list[Block]) -> int:
    total = 0
    for block in blocks:  # on lists of two or three this is twice as fast as sum()
        total += block.tokens
    return total


def _ceiling(expected: int, blocks: list[Block]) -> float:
    return expected * _STRETCH + _FRAMING * len(blocks)


def _share(blocks: list[Block], tokens: int) -> None:
    """Make the blocks add up to `tokens`, in their present proportions."""
    if len(blocks) == 1:
        blocks[0].tokens = tokens
        return
    whole, passed, given = _total(blocks), 0, 0
    for block in blocks:
        passed += block.tokens if whole else 1
        block.tokens = tokens * passed // (whole or len(blocks)) - given
        given += block.tokens
