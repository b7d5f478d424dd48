"""The state of one replay: what is in context, and what has been billed. Policies reach it through `context`."""

from collections.abc import Callable
from typing import get_args

from msgspec.structs import replace

from tracekit.cost.pricing import Rate
from tracekit.model import Source, Usage
from tracekit.policies.context import Item, Part, Placement
from tracekit.policies.replay.cache import Cache, Habits
from tracekit.policies.replay.layout import Layout
from tracekit.policies.replay.presence import Presence
from tracekit.policies.replay.props import Props
from tracekit.policies.replay.script import Script
from tracekit.policies.replay.steps import SPARE_SLOTS, Appended, Step
from tracekit.policies.replay.totals import ITEMISED, Excess, Rates, Totals, prompt_cost
from tracekit.policies.settings import Policy

SUMMARY_REQUEST_TOKENS = 500  # the instruction to summarise: about 100 tokens in Codex and 1,400 in Claude Code
EXTRACTION_REQUEST_TOKENS = 100  # the instruction to write down the goal
FETCH_REQUEST_TOKENS = 50  # the tool call that asks for a result again
copy_item: Callable[[Item], Item] = Item.__copy__  # type: ignore[attr-defined]
_PARTS = get_args(Part)


class Stage:
    step: Step

    def __init__(
        self, script: Script, props: Props, policy: Policy, rates: Rates, habits: Habits, window: int, itemise: bool
    ) -> None:
        self._changed = props.changed
        self.script, self.rates, self.model, self.window = script, rates, policy.model, window
        self.layout = Layout(script.slots)
        self.cache = Cache(policy, habits, self.layout, rates.cache_terms)
        self.presence = Presence(len(script.intent.rules))
        self.totals = Totals()
        self._entered: list[Item] = []  # those that have left since `items` was last called are still here
        self.arrived: list[Item] = []
        self.extras: list[Item] = []  # in this replay's context and not in the recorded one
        self.held: dict[Part, int] = dict.fromkeys(_PARTS, 0)
        self.excesses: dict[str, Excess] = {}
        self.has_edited = False  # a policy has changed or removed an item
        self.has_changed = False  # a policy has changed one since the last turn
        self.sent_slots = 0  # the slots that an earlier turn has sent
        self._by_source = {source: Layout(script.slots) for source in ITEMISED} if itemise else {}

    def prompt(self) -> int:
        """Where the recorded blocks exceed the recorded prompt, the replay's exceed its own in proportion."""
        step, total = self.step, self.layout.total
        if step.surplus > 0 and total < step.held:
            return total - step.surplus * total // step.held
        return total - step.surplus

    def slot_for(self, placement: Placement) -> int:
        return self.script.head_slot if placement == "head" else self.step.notes_slot + (placement == "tail")

    def items(self) -> list[Item]:
        """In the order in which they came."""
        self._entered = [item for item in self._entered if item.present]
        return self._entered

    def enter(self, item: Item) -> None:
        item.present = True
        self._entered.append(item)
        self.arrived.append(item)
        self.layout.grow(item.slot, item.tokens)
        self._count(item, 1)

    def append(self, step: Step, appended: Appended, items: list[Item]) -> None:
        """As `enter` for each of its items, at a fraction of the time."""
        self.step = step
        self._entered += items
        self.arrived += items
        self.held["history"] += appended.tokens
        self.layout.extend(appended.first_slot, appended.sizes, appended.tokens)
        if appended.marked:
            for place in appended.marked:
                self.held["history"] -= items[place].tokens
                self._count(items[place], 1)

    def take_out(self, items: list[Item], first_slot: int) -> set[int]:
        """The items are in context from `first_slot` on. Gives the rules that they may hold."""
        held, by_source = self.held, self._by_source
        rules: set[int] = set()
        for item in items:
            item.present = False
            held[item.part] -= item.tokens
            if item.rules or item.hidden_rules:
                self.presence.change(item, -1)
                rules.update(item.rules, item.hidden_rules)
            if by_source and item.source in by_source:
                by_source[item.source].grow(item.slot, -item.tokens)
        self.layout.take(items, first_slot)
        return rules

    def withdraw(self, items: list[Item], first: Item) -> set[int]:
        """As `take_out`, when a policy does it."""
        self.has_edited = True
        self.note_edit(first)
        return self.take_out(items, first.slot)

    def move_to_tail(self, item: Item, turn: int) -> Item:
        """As taking a note out and adding it again, but the counts of its part and its rules stay as they are."""
        moved, slot = copy_item(item), self.step.notes_slot + 1
        moved.turn, moved.slot, item.present = turn, slot, False
        self.note_edit(item)
        self.layout.move(item.slot, slot, item.tokens)
        if self._by_source and item.source in self._by_source:
            self._by_source[item.source].move(item.slot, slot, item.tokens)
        self._entered.append(moved)
        self.arrived.append(moved)
        self.extras.append(moved)
        return moved

    def add_note(self, item: Item) -> None:
        self.note_edit(item)
        self.enter(item)
        if not item.pinned:
            self.extras.append(item)

    def change(self, item: Item, text: str, tokens: int, rules: tuple[int, ...]) -> None:
        self.has_edited = self.has_changed = True
        self.note_edit(item)
        if item.whole:
            self._changed.append((item, item.kind, item.text, item.tokens, item.rules))
        self.layout.grow(item.slot, tokens - item.tokens)
        self._count(item, -1)
        item.text, item.tokens, item.rules, item.whole = text, tokens, rules, False
        self._count(item, 1)

    def note_edit(self, item: Item) -> None:
        if item.slot < self.sent_slots and item.slot < self.cache.first_edit:
            self.cache.first_edit = item.slot

    def _count(self, item: Item, sign: int) -> None:
        """In all but the layout."""
        tokens = sign * item.tokens
        self.held[item.part] += tokens
        if self._by_source and item.source in self._by_source:
            self._by_source[item.source].grow(item.slot, tokens)
        if item.rules or item.hidden_rules:
            self.presence.change(item, sign)

    def exceed(self, quota: str, turn: int, tokens: int, limit: int) -> None:
        if quota in self.excesses:
            self.excesses[quota].turns += 1
        else:
            self.excesses[quota] = Excess(quota, turn, tokens, limit)

    def bill_step(self, *, after_fetch: bool = False) -> tuple[Usage, float | None]:
        """The recorded call, with the context as it stands."""
        step, prompt = self.step, self.prompt()
        # A recorded miss falls on the first call of a turn.
        if after_fetch:
            read = self.cache.ideal(step.cache, prompt)
        else:
            read = self.cache.read(step.usage.cache_read, step.cache, prompt)
        # The cache mark goes before a tail: an entry that ended in one would never be read.
        tail = 0 if after_fetch else self.layout.sizes[step.notes_slot + 1]
        usage = self.cache.usage(step.usage, step.cache, prompt, read, tail)
        rate = self.rates.of(step.call, prompt) if self.cache.as_recorded else self._rate(prompt)
        cost, is_turn = rate.cost(usage) if rate else None, step.call.turn is not None
        if step.billed:
            self.totals.count(usage, cost, turn=is_turn, summarises=not is_turn)
        else:
            self.totals.unlogged_cost_usd += cost or 0
        if self.model:
            self._note_newly_priced(cost)
        if is_turn:
            if prompt > self.window:
                self.totals.overflows += 1
            if self._by_source and rate and cost is not None:
                self._itemise(usage, rate)
            self.cache.sent()
            self.sent_slots = step.notes_slot + SPARE_SLOTS
            if tail and usage.cache_write:
                self.layout.first_change = step.notes_slot + 1
        return usage, cost

    def bill_plain_turn(self, step: Step, rate: Rate) -> None:
        """`bill_step` in one piece, for the totals alone under the recorded cache terms. A sweep is mostly this."""
        layout, cache, totals, recorded, record = self.layout, self.cache, self.totals, step.usage, step.cache
        total, surplus = layout.total, step.surplus
        prompt = total - surplus * total // step.held if surplus > 0 and total < step.held else total - surplus
        if prompt <= rate.over_tokens or prompt > (rate.up_to_tokens or prompt) or totals.cost_usd is None:
            self.bill_step()
            return
        if record.hit:
            read = layout.before(layout.first_change)
            if 0 < prompt < total:
                read = round(read * (prompt / total))
            read = (read if read < prompt else prompt) - record.shortfall
        elif (read := cache.read_no_hit(recorded.cache_read, record, prompt)) > prompt:
            read = prompt
        if read < step.least_read and read != recorded.cache_read:
            read = 0
        cache.first_edit = layout.first_change = layout.end
        uncached, tail = prompt - read, layout.sizes[step.notes_slot + 1]
        if cache.bills_writes and (write := uncached - recorded.input - tail) > 0:
            long = round(write * record.long_share)
            cost = (uncached - write) * rate.input + read * rate.cache_read + (write - long) * rate.cache_write
            cost += long * rate.cache_write_1h
            if tail:
                layout.first_change = step.notes_slot + 1
        else:
            cost = uncached * rate.input + read * rate.cache_read
        totals.cost_usd += (cost + recorded.output * rate.output) / 1e6
        totals.calls += 1
        totals.turns += 1
        totals.prompt_tokens += prompt
        totals.turn_prompt_tokens += prompt
        totals.cache_read_tokens += read
        totals.output_tokens += recorded.output
        if prompt > totals.peak_tokens:
            totals.peak_tokens = prompt
        if prompt > self.window:
            totals.overflows += 1
        self.sent_slots = step.notes_slot + SPARE_SLOTS

    def bill_summary(self, output: int, span: int | None, goal: int | None) -> None:
        """A policy's summary call. Like the clients', it reads the cache and does not write to it.

        With the size of a `goal` to verify it does write, because the next call extracts the goal from the same
        context. A third looks for that in the summary.
        """
        step, prompt = self.step, self.prompt() if span is None else span
        sent = again = Usage(input=prompt)
        if span is None:
            read = self.cache.read(step.usage.cache_read, step.cache, prompt)
            sent = Usage(prompt - read, read)
            if goal is not None:
                sent = self.cache.usage(Usage(), step.cache, prompt, read)
                cached = self.cache.ideal(step.cache, prompt, self.layout.end)
                again = Usage(prompt - cached, cached)
        calls = [(sent, SUMMARY_REQUEST_TOKENS, output)]
        if goal is not None:
            calls += [(usage, EXTRACTION_REQUEST_TOKENS, goal) for usage in (again, Usage(input=output + goal))]
        for usage, question, answer in calls:
            self._bill_extra(replace(usage, input=usage.input + question, output=answer), summarises=True)
        self.totals.compactions += 1
        self.totals.overflows += prompt > self.window

    def bill_fetch(self) -> None:
        """One more turn, in which the agent asks for results that it no longer has."""
        step, prompt = self.step, self.prompt()
        read = self.cache.read(step.usage.cache_read, step.cache, prompt)
        like = Usage(input=step.usage.input, output=FETCH_REQUEST_TOKENS)
        self._bill_extra(self.cache.usage(like, step.cache, prompt, read), summarises=False)
        self.cache.sent()

    def _bill_extra(self, usage: Usage, *, summarises: bool) -> None:
        rate = self._rate(usage.prompt)
        cost = rate.cost(usage) if rate else None
        self.totals.count(usage, cost, summarises=summarises)
        self._note_newly_priced(cost)

    def _rate(self, prompt: int) -> Rate | None:
        return self.cache.priced(self.rates.of(self.step.call, prompt, self.model), self.step.cache)

    def _note_newly_priced(self, cost: float | None) -> None:
        if self.model and cost and self.rates.of(self.step.call, self.step.usage.prompt) is None:
            self.totals.newly_priced_usd += cost

    def _itemise(self, usage: Usage, rate: Rate) -> None:
        """As in the ledger, dollars follow position."""
        present = {source: layout for source, layout in self._by_source.items() if layout.total}
        if not present or not usage.prompt:
            return
        scale = min(1, usage.prompt / self.layout.total)
        ends = [self.layout.find(round(end / scale)) for end in (usage.cache_read, usage.prompt - usage.input)]
        costs: dict[Source, float] = {}
        for source, layout in present.items():
            read, cached = (layout.before(slot) + min(offset, layout.sizes[slot]) for slot, offset in ends)
            costs[source] = scale * prompt_cost(rate, usage, layout.total - cached, read, cached - read)
        self.totals.itemise(costs)
