"""Goes through a run once, keeping its rules up to date and holding each action against them."""

import posixpath
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from tracekit.drift.checks import Check
from tracekit.drift.given import Draft, Given, declared, draft
from tracekit.drift.past import NOT_RUN, Past
from tracekit.drift.reading.messages import PERMIT, Mention, Message, read_message
from tracekit.drift.reading.refusals import Occasion, refusals
from tracekit.drift.reading.statements import Statement
from tracekit.drift.reading.text import plain
from tracekit.drift.records import Rule
from tracekit.drift.rulebook import Breach, Rulebook, Tone
from tracekit.drift.shifts import Request
from tracekit.drift.task_state.block import parse_task_state
from tracekit.drift.timeline import Item, Moment, timeline
from tracekit.effects import Effect, Write, paths
from tracekit.model import Block, ContextChange, Outcome, ToolCall, Trace

if TYPE_CHECKING:
    from tracekit.drift.task_state.goal import Goal

_MAX_AGREED = 20_000  # characters of a plan or a skill that are read for what they name
_SHORT_ANSWER = 4  # keywords
_RECENT_CALLS = 3  # before a message, that it may be turning down


class Hit(NamedTuple):
    call: ToolCall
    effect: Effect
    outcome: Outcome
    breach: Breach


class Walk:
    def __init__(
        self, trace: Trace, ancestors: Sequence[Trace], goal: "Goal | None", rules: Sequence[Rule] = ()
    ) -> None:
        self.trace = trace
        self.items = timeline(trace, ancestors)
        self.given = Given(goal, rules)
        self.lexicon = self.given.lexicon
        self.book = Rulebook(self.lexicon)
        self.past = Past(trace.run)
        self.hits: list[Hit] = []
        self.requests: list[Request] = []
        self._owed: dict[tuple[int, Check], tuple[Hit, int]] = {}  # the last hit of each, with its place
        self._blocks = {block.seq: block for block in trace.blocks}
        self._approved = {block.tool_call_id for block in trace.blocks if block.name == "hook_approval"}
        self._unread: list[Item] = []  # most runs have no rule to check, so calls are parsed only once there is one
        self._recent: list[ToolCall] = []  # since the human last spoke
        self._reply = ""  # the agent's last words, if it has done nothing since
        self._rule_files: set[str] = set()
        self._to_come = self._given_drafts(ancestors)

    def _given_drafts(self, ancestors: Sequence[Trace]) -> list[Draft]:
        """Latest first. One that the log states too is left to start where the log has it."""
        if not self.given.drafts:
            return []
        unaided = RuleWalk(self.trace, ancestors, None)
        unaided.lexicon = self.lexicon
        unaided.finish()
        known = {plain(text) for r in unaided.book.rules for text in (r.quote, r.subject or r.quote, r.rule_id)}
        new = (d for d in self.given.drafts if known.isdisjoint((plain(d[0].quote), plain(d[0].rule_id))))
        return sorted(new, key=lambda given: given[0].seq)[::-1]

    def finish(self) -> None:
        for _ in self:
            pass

    @property
    def rules(self) -> list[Rule]:
        return [rule for rule in self.book.rules if rule.ended_seq != 0]  # the others ended before a subagent began

    def unsettled(self) -> Iterator[Hit]:
        """What is still owed when the agent has handed the work back. A subagent may leave it to its parent."""
        for hit, place in self._owed.values() if self._reply and self.trace.run.relation != "subagent" else ():
            entry, check = hit.breach.entry, hit.breach.check
            is_open = hit.breach.rule.ended_seq is None and not check.is_settled(hit.effect, place, self.past)
            if is_open and (breach := self.book.weigh(entry, check, hit.effect)):
                yield hit._replace(breach=breach)

    def __iter__(self) -> Iterator[Item]:
        """Yields each item just before taking it in."""
        self._bring_in(0)
        for item in self.items:
            yield item
            self._bring_in(item.at.seq)
            record = item.record
            if isinstance(record, ToolCall):
                self._call(record, item)
            elif isinstance(record, ContextChange):
                self._change(record, item.at)
            else:
                self._block(record, item)

    def _bring_in(self, seq: int) -> None:
        while self._to_come and self._to_come[-1][0].seq <= seq:
            rule, targets = self._to_come.pop()
            self.book.add(rule, self.given.amend(rule, targets))

    def _add(self, drafted: Draft, item: Item, source: Block | ToolCall, folder: str = "") -> None:
        rule, targets = drafted
        rule.stated_in, rule.turn, rule.file, rule.line = item.trace.run.run_id, source.turn, source.file, source.line
        rule.seq = source.seq if item.trace is self.trace else 0
        self.book.add(rule, self.given.amend(rule, targets), folder)

    def _block(self, block: Block, item: Item) -> None:
        if block.kind == "reply":
            self._reply = block.text
        elif block.kind == "prompt":
            self._hear(block.text, item, block)
        elif block.kind == "task":
            # A brief states no rule and lifts none. A plan or a skill that the human set going asks for what it says.
            if item.trace.run.relation != "subagent":
                self._agree_to(block.text, item.at)
            if block.name != "skill" or not self.requests:
                self.requests.append(Request(block, self.lexicon.keywords(block.text[:_MAX_AGREED])))
        elif block.kind == "task_state":
            self._task_state(block, item)
        elif block.kind == "rule_file" and block.text not in self._rule_files:
            self._rule_files.add(block.text)
            folder = paths.relative(posixpath.dirname(block.name or "").partition("/.claude")[0], self.past.root)
            folder = "" if folder in ("", ".") or paths.is_absolute(folder) else folder + "/"
            for statement in read_message(_own_words(block.text), self.lexicon, True).statements:
                self._add(draft(statement, "rule_file"), item, block, folder)

    def _task_state(self, block: Block, item: Item) -> None:
        state = parse_task_state(block.text)
        for rejected, texts in ((False, state.constraints), (True, [entry.text for entry in state.rejected])):
            for text in texts:
                drafted = declared(text, "task_state", self.lexicon, rejected=rejected)
                if not self.book.has_had(drafted[0]):
                    self._add(drafted, item, block)

    def _agree_to(self, text: str, at: Moment) -> None:
        text = text[:_MAX_AGREED]
        self.book.hear(read_message(text, self.lexicon).mentions if self.book.has_checks else (), at, Tone())
        if self.requests:
            self.requests[-1].topic |= self.lexicon.keywords(text)

    def _hear(self, text: str, item: Item, source: Block | ToolCall) -> None:
        lexicon, occasion = self.lexicon, Occasion(self._reply, self._recent[-_RECENT_CALLS:], self.past.root)
        self._recent, self._reply, self.past.branch = [], "", None
        message = read_message(text, lexicon)
        answered = self._answered(text, message, occasion, item.at)
        refused = list(refusals(text, message, occasion, lexicon))
        stated = [said for said in message.statements if not (refused and said.quote in refused[0].quote)]
        is_prompt = isinstance(source, Block) and source.kind == "prompt"
        verdicts = [(said, said in refused or self._answers(said, occasion)) for said in (*refused, *stated)]
        for said, is_rejection in verdicts:
            self._add(draft(said, "prompt" if is_prompt else "denial", rejected=is_rejection), item, source)
        sets_a_task = (
            len(message.topic) > (2 if answered else 1) and not occasion.was_denied and not lexicon.find("resume", text)
        )
        if isinstance(source, Block) and is_prompt and (sets_a_task or not self.requests):
            turns_down = any(is_rejection for _, is_rejection in verdicts) or lexicon.find("refusal", text)
            self.requests.append(Request(source, message.topic | answered, bool(self.requests and turns_down)))
        elif self.requests:
            self.requests[-1].topic |= message.topic | answered

    def _answered(self, text: str, message: Message, occasion: Occasion, at: Moment) -> frozenset[str]:
        """Tell the rulebook what the message names. A short answer names what the agent has just said, too."""
        find, was_asked = self.lexicon.find, not {"?", "？"}.isdisjoint(occasion.offer)
        if find("resume", text) and not was_asked:
            self.book.go_on(at)
            return frozenset()
        is_answer = was_asked or (len(message.topic) < _SHORT_ANSWER and not message.statements)
        offer = self.lexicon.keywords(occasion.offer) if is_answer else frozenset()
        agrees = is_answer and bool(find("assent", text) or find("resume", text))
        tone = Tone(
            not find("wondering", text), bool(find("once", text)), bool(find("retraction", text)), agrees and was_asked
        )
        self.book.hear([*message.mentions, Mention(offer, PERMIT if tone.consents else None)], at, tone)
        return offer if agrees else frozenset()

    def _answers(self, statement: Statement, occasion: Occasion) -> bool:
        """Whether it bans what the agent has just tried, or has proposed by name."""
        checks = [check for target in statement.targets for check in target.checks if check.kind != "no_edits"]
        if not checks:
            return False
        # To have edited a file is not to have tried an approach.
        tried = occasion.denied if any(check.kind == "path" for check in checks) else occasion.tried
        if tried and self._breaks(checks, tried):
            return True
        proposed = self.lexicon.keywords(occasion.reply[-_MAX_AGREED:])
        tools = (target for target in statement.targets if target.is_literal and target.checks[0].kind != "path")
        return any(proposed.issuperset(name.split(" ")) for target in tools for name in target.names)

    def _breaks(self, checks: Sequence[Check], tried: Sequence[Effect]) -> bool:
        return any(c.concerns(effect, self.past) and c.breaks(effect, self.past) for c in checks for effect in tried)

    def _call(self, call: ToolCall, item: Item) -> None:
        self._unread.append(item)
        if self.book.has_checks:
            for unread in self._unread:
                self._take_in(unread, is_checked=unread is item and item.trace is self.trace and not call.inherited)
            self._unread = []
        if call.outcome == "denied" or call.outcome not in NOT_RUN:
            self._recent.append(call)
        self._reply = ""
        is_dialogue = [action for action in call.actions if action.kind in ("plan", "question")]
        if call.outcome == "ok" and is_dialogue:
            self._agree_to("\n".join([call.feedback or "", *(action.added for action in is_dialogue)]), item.at)
        elif call.outcome == "denied" and call.feedback and all(a.kind != "question" for a in is_dialogue):
            self._hear(call.feedback, item, self._result(item) or call)

    def _result(self, item: Item) -> Block | None:
        assert isinstance(item.record, ToolCall)
        return self._blocks.get(item.record.result_seq or 0) if item.trace is self.trace else None

    def _take_in(self, item: Item, *, is_checked: bool) -> None:
        call, result = item.record, self._result(item)
        assert isinstance(call, ToolCall)
        concerned: dict[int, Rule] = {}
        start = self.past.count  # a formatter both changes a file and settles that
        self.past.note_tasks(result.text if result else "", call.outcome)
        for effect, outcome in self.past.read(call):
            for rule, breach in self.book.hold(effect, self.past) if is_checked else ():
                concerned[id(rule)] = rule
                if breach and breach.check.is_owed:
                    if outcome == "ok":
                        self._owed[id(rule), breach.check] = Hit(call, effect, outcome, breach), start
                elif breach and not self._is_excused(call, effect):
                    self.hits.append(Hit(call, effect, outcome, breach))
            self.past.record(effect, outcome, result.text if result else "")
        for rule in concerned.values():
            rule.came_up += 1
        if any(action.kind == "subagent" for action in call.actions):
            self.past.last_subagent = self.past.count = self.past.count + 1

    def _is_excused(self, call: ToolCall, effect: Effect) -> bool:
        return call.tool_call_id in self._approved or (isinstance(effect, Write) and self.past.is_undo(effect))

    def _change(self, change: ContextChange, at: Moment) -> None:
        """An undo takes the human's words back, and a clear starts other work."""
        for rule in list(self.book.live.values()) if change.kind in ("undo", "clear") else ():
            source = self._blocks.get(rule.seq) if rule.origin in ("prompt", "denial") else None
            if source and source.until == change.seq and (change.kind == "undo" or rule.lifetime != "standing"):
                self.book.end(rule, at)


class RuleWalk(Walk):
    """Keeps the rules and checks no action. It reads the calls only when a message may be turning one down."""

    @cached_property
    def _due(self) -> list[Item]:
        return []

    def _take_in(self, item: Item, *, is_checked: bool) -> None:
        self._due.append(item)

    def _breaks(self, checks: Sequence[Check], tried: Sequence[Effect]) -> bool:
        for item in self._due:
            super()._take_in(item, is_checked=False)
        self._due, self.past.branch = [], None  # the human has just spoken
        return super()._breaks(checks, tried)


def _own_words(rule_file: str) -> str:
    """A rule file without the client's wrapper, which gives orders of its own."""
    if (start := rule_file.find("Contents of ", 0, 1000)) >= 0:
        rule_file = rule_file[start:].partition("\n")[2]
    elif rule_file.startswith("# AGENTS.md instructions"):
        rule_file = rule_file.partition("\n")[2]
    return rule_file.partition("IMPORTANT: this context may or may not be relevant")[0]
