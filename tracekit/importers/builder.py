"""Builds one run's trace from events in log order. Every importer goes through it."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from datetime import datetime
from sys import intern

from msgspec.structs import replace

from tracekit.importers.texts import Texts
from tracekit.model import (
    TURN_PURPOSES,
    Action,
    Block,
    BlockKind,
    Call,
    ChangeKind,
    ContextChange,
    Outcome,
    Purpose,
    Run,
    Source,
    ToolCall,
    Trace,
    Usage,
)
from tracekit.secrets.masking import masked_start

BYTES_PER_TOKEN = 4
IMAGE_TOKENS = 1500  # about what providers charge for a screenshot
TITLE_LENGTH = 100
SOURCES: dict[BlockKind, Source] = {
    "system": "fixed",
    "tools": "fixed",
    "injected": "fixed",
    "rule_file": "memory",
    "recall": "memory",
    "prompt": "conversation",
    "task": "conversation",
    "reply": "conversation",
    "reasoning": "conversation",
    "tool_call": "conversation",
    "tool_result": "tool_output",
    "pointer": "tool_output",
    "summary": "summary",
    "task_state": "todo",
    "todo": "todo",
    "unlogged": "unexplained",
}
WRITTEN = ("reply", "reasoning", "tool_call")
CLEARED = "[Old tool result content cleared]"  # Claude Code's and OpenCode's stub
_OVERFLOW = re.compile(
    r"prompt is too long|exceeds? (?:the )?context|context.?(?:window|length)|exceeds the maximum number of tokens",
    re.IGNORECASE,
)


class TraceBuilder:
    """Call `at` for each record, then add what the record holds: a call first, then the blocks that it wrote."""

    def __init__(self, run: Run, texts: Texts) -> None:
        self.run = run
        self.trace = Trace(run)
        self.texts = texts
        self.live: dict[int, Block] = {}  # the context as it stands, by seq
        self.tool_calls: dict[str, ToolCall] = {}
        self.inheriting = False  # what is added now is a copy of another run's history
        self.may_ask = True  # the permission mode allows approval prompts
        self.seq = 0
        self.file = ""
        self.line = 0
        self.time: datetime | None = None
        self._pinned: dict[tuple[BlockKind, str | None], tuple[str, Block | None]] = {}

    def at(self, file: str, line: int, time: datetime | None) -> None:
        self.file, self.line = file, line
        run = self.run
        run.file = run.file or file
        if time is None:
            return
        self.time = time
        if self.inheriting:
            return
        if run.started_at is None or time < run.started_at:
            run.started_at = time
        if run.ended_at is None or time > run.ended_at:
            run.ended_at = time

    def call(self, call_id: str, model: str | None, usage: Usage | None, purpose: Purpose | None = None) -> Call:
        """A request whose prompt is the context as it stands. With no purpose it is a turn."""
        self.seq += 2  # the seq before a call stays free for the ledger's `unlogged` block
        purpose = purpose or ("subagent" if self.run.relation == "subagent" else "main")
        call = Call(call_id, self.seq, purpose, model and intern(model), usage, inherited=self.inheriting)
        call.logged_at, call.file, call.line = self.time, self.file, self.line
        self.trace.calls.append(call)
        return call

    def failure(self, call_id: str, model: str | None, error: str) -> Call:
        """A request that got no answer, and no bill."""
        call = self.call(call_id, model, None)
        call.error, call.overflow = error[:500], bool(_OVERFLOW.search(error))
        return call

    def block(
        self,
        kind: BlockKind,
        text: str,
        name: str | None = None,
        *,
        tool_call_id: str | None = None,
        source: Source | None = None,
        hidden: int = 0,
        images: int = 0,
    ) -> Block:
        """`hidden` counts bytes that were sent and cannot be read, such as an encrypted summary."""
        self.seq += 1
        kept = self.texts.keep(text)  # first, since Python then has the text's UTF-8 at hand
        size = len(text) if text.isascii() else len(text.encode())
        tokenizer = self.texts.tokenizer
        tokens = tokenizer(text) if tokenizer else -(-size // BYTES_PER_TOKEN)
        block = Block(
            self.seq,
            kind,
            source or SOURCES[kind],
            kept,
            size + hidden,
            tokens + hidden // BYTES_PER_TOKEN + images * IMAGE_TOKENS,
            name,
            tool_call_id,
            pinned=kind == "system" or kind == "tools",
            opaque=hidden > 0,
            inherited=self.inheriting,
            logged_at=self.time,
            file=self.file,
            line=self.line,
        )
        if self.run.title is None and kind in ("prompt", "task") and not self.inheriting:
            self.run.title = " ".join(masked_start(text, 4 * TITLE_LENGTH).split())[:TITLE_LENGTH]
        self.trace.blocks.append(block)
        self.live[block.seq] = block
        return block

    def pin(self, kind: BlockKind, text: str, name: str | None = None) -> None:
        """Set a text that is sent ahead of the history, in the place of the one of its kind and name."""
        known, old = self._pinned.get((kind, name), ("", None))
        if text != known:
            self.remove([old] if old else [])
            new = self.block(kind, text, name) if text else None
            if new:
                new.pinned = True
            self._pinned[kind, name] = text, new

    def carry(self, block: Block) -> Block:
        """Put a block that had left back into the context."""
        self.seq += 1
        copy = self.live[self.seq] = replace(block, seq=self.seq, until=None, inherited=True)
        self.trace.blocks.append(copy)
        return copy

    def point_to(self, stubs: list[tuple[Block, str]], trigger: str | None) -> dict[int, Block]:
        """Replace tool results by stubs. Gives each pointer by the seq of its result."""
        seqs = {block.seq for block, _ in stubs}
        self.change("rewrite", lambda block: block.seq in seqs, trigger)
        return {old.seq: self.block("pointer", stub, old.name, tool_call_id=old.tool_call_id) for old, stub in stubs}

    def tool_call(self, tool_call_id: str, name: str, arguments: str, actions: list[Action]) -> ToolCall:
        source: Source | None = "todo" if _only_todo(actions) else None
        name = intern(name)
        block = self.block("tool_call", arguments, name, tool_call_id=tool_call_id, source=source)
        call = ToolCall(tool_call_id, block.seq, name, [], may_have_asked=self.may_ask, inherited=self.inheriting)
        call.logged_at, call.file, call.line = self.time, self.file, self.line
        self.add_actions(call, actions)
        self.trace.tool_calls.append(call)
        self.tool_calls[tool_call_id] = call
        return call

    def add_actions(self, call: ToolCall, actions: Iterable[Action]) -> None:
        for action in actions:
            action.added, action.removed = self.texts.keep(action.added), self.texts.keep(action.removed)
            call.actions.append(action)

    def tool_result(
        self, tool_call_id: str, text: str, outcome: Outcome, feedback: str | None = None, images: int = 0
    ) -> Block:
        call = self.tool_calls.get(tool_call_id)
        source: Source | None = "todo" if call and _only_todo(call.actions) else None
        name, tool_call_id = (call.name, call.tool_call_id) if call else (None, tool_call_id)
        block = self.block("tool_result", text, name, tool_call_id=tool_call_id, source=source, images=images)
        if call and call.result_seq is None:
            call.outcome, call.feedback, call.result_seq = outcome, feedback, block.seq
        return block

    def remove(self, blocks: Iterable[Block]) -> None:
        """Take blocks out of the context without a context change, as when new tool schemas replace the old."""
        self.seq += 1
        for block in list(blocks):
            block.until = self.seq
            self.live.pop(block.seq, None)

    def change(self, kind: ChangeKind, removes: Callable[[Block], bool], trigger: str | None = None) -> ContextChange:
        self.remove(block for block in self.live.values() if removes(block))
        change = ContextChange(self.seq, kind, trigger, self.inheriting)
        change.logged_at, change.file, change.line = self.time, self.file, self.line
        self.trace.changes.append(change)
        return change

    def finish(self) -> Trace:
        """Number the turns, and estimate the calls that have no usage."""
        self._number_turns()
        self._estimate()
        self._size_changes()
        return self.trace

    def _number_turns(self) -> None:
        trace, own_count = self.trace, self.run.relation == "subagent"
        starts = []
        for call in trace.calls:
            if call.purpose in TURN_PURPOSES and call.error is None and not (own_count and call.inherited):
                starts.append(call.seq)
                call.turn = len(starts)
        done = 0
        for block in trace.blocks:
            while done < len(starts) and starts[done] < block.seq:
                done += 1
            of_last_turn = block.kind in WRITTEN or (block.kind == "tool_result" and block.tool_call_id is not None)
            block.turn = done if of_last_turn else done + 1
        for tool_call in trace.tool_calls:
            tool_call.turn = bisect_left(starts, tool_call.seq)

    def _estimate(self) -> None:
        trace = self.trace
        logged_output = {}
        for call in trace.turns:
            if call.usage is not None and not call.usage.prompt:  # no prompt is empty, so a gateway gave no counts
                logged_output[call.seq], call.usage, call.output_is_lower_bound = call.usage.output, None, False
        unknown = (call for call in trace.calls if call.usage is None or call.output_is_lower_bound)
        wanted = [call for call in unknown if call.error is None and call.estimate is None]
        if not wanted:
            return
        steps = [0] * (self.seq + 2)  # how the context's size changes at each seq
        for block in trace.blocks:
            steps[block.seq] += block.tokens
            if block.until is not None:
                steps[block.until] -= block.tokens
        prompts, written = {}, dict.fromkeys((call.seq for call in trace.calls), 0)
        by_seq = {block.seq: block for block in trace.blocks}
        size, writer = 0, None
        for seq, step in enumerate(steps):
            size += step
            if seq in written:
                prompts[seq], writer = size, seq
            elif writer is not None and seq in by_seq and by_seq[seq].kind in WRITTEN:
                written[writer] += by_seq[seq].tokens
        for call in wanted:
            if call.usage is None:
                output = max(written[call.seq], logged_output.get(call.seq, 0))
                call.estimate = Usage(input=prompts[call.seq], output=output)
            elif written[call.seq] > call.usage.output:
                call.estimate = Usage(output=written[call.seq] - call.usage.output)

    def _size_changes(self) -> None:
        turns, done = self.trace.turns, 0
        for change in self.trace.changes:
            while done < len(turns) and turns[done].seq < change.seq:
                done += 1
            change.turn = done + 1
            before = turns[done - 1].usage if done else None
            after = turns[done].usage if done < len(turns) else None
            change.tokens_before = before.prompt if before else None
            change.tokens_after = after.prompt if after else None


def _only_todo(actions: list[Action]) -> bool:
    for action in actions:
        if action.kind != "todo":
            return False
    return bool(actions)
