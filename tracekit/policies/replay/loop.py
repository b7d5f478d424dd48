"""The replay loop: the same steps as the recording, with the context that a policy would have kept."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tracekit.cost.pricing import PriceBook
from tracekit.model import Block, Call
from tracekit.policies.builtin import policies_of
from tracekit.policies.context import ContextPolicy, Item
from tracekit.policies.memory import MemoryItem
from tracekit.policies.replay.cache import Habits
from tracekit.policies.replay.context import ReplayContext
from tracekit.policies.replay.presence import Presence
from tracekit.policies.replay.props import Props
from tracekit.policies.replay.reuse import Use
from tracekit.policies.replay.script import Script
from tracekit.policies.replay.stage import Stage, copy_item
from tracekit.policies.replay.steps import Step
from tracekit.policies.replay.totals import ITEMISED, Excess, Rates, Totals, prompt_cost
from tracekit.policies.replay.window import likely_window
from tracekit.policies.settings import ASSUMED_WINDOW, Policy


class ReplayedTurn(NamedTuple):
    call: Call
    recorded_prompt_tokens: int
    prompt_tokens: int
    cache_read_tokens: int
    cost_usd: float | None
    compactions: int  # just before it


class Reused(NamedTuple):
    """A result that the policy had removed when the recorded agent used it."""

    block: Block
    turn: int
    evidence: str


@dataclass
class Replay:
    totals: Totals
    window: int
    presence: Presence
    excesses: list[Excess]  # in the order in which they first happened
    reused: list[Reused]
    unseen: int  # results that the recorded agent saw, and the policy took out before any turn had
    shortened: bool  # a policy offloaded or rewrote an item
    turns: list[ReplayedTurn]


class Replayer:
    """Replays one run under any number of policies."""

    def __init__(self, script: Script, prices: PriceBook) -> None:
        self.script, self.rates = script, Rates(prices)
        self.habits = Habits.of([(step.usage, step.cache) for step in script.steps if step.call.usage])
        self.blocks = {block.seq: block for block in script.trace.blocks}
        self._props = Props(script.steps)
        for step in script.steps:
            if step.call.turn is not None and step.billed and not (step.cache.edited or step.usage.web_searches):
                step.rate = self.rates.of(step.call, step.usage.prompt)
                step.least_read = self.rates.cache_terms(step.cache.model).minimum

    @cached_property
    def recorded(self) -> Totals:
        """Straight from the recorded calls and the ledger, without the loop."""
        script, totals = self.script, self._side_calls()
        totals.overflows, totals.compactions = script.last_overflows, script.last_compactions
        for step in script.steps:
            totals.overflows += step.failed_overflows
            totals.compactions += step.compactions
            rate, is_turn = self.rates.of(step.call, step.usage.prompt), step.call.turn is not None
            cost = rate.cost(step.usage) if rate else None
            if not step.billed:
                totals.unlogged_cost_usd += cost or 0
                continue
            totals.count(step.usage, cost, turn=is_turn, summarises=not is_turn)
            if rate and cost is not None and is_turn:
                shares = (share for share in step.call.shares if share.source in ITEMISED)
                totals.itemise(
                    {s.source: prompt_cost(rate, step.usage, s.input, s.cache_read, s.cache_write) for s in shares}
                )
        if script.estimated:  # the ledger has no rows for a run without usage
            modelled = self.replay(Policy()).totals
            totals.todo_cost_usd, totals.recall_cost_usd = modelled.todo_cost_usd, modelled.recall_cost_usd
            totals.compaction_cost_usd = modelled.compaction_cost_usd
        return totals.finished()

    def _side_calls(self) -> Totals:
        totals = Totals()
        for call in self.script.side_calls:
            if call.usage:
                totals.count(call.usage, call.cost_usd, summarises=call.purpose == "compaction")
        return totals

    def model_window(self, model: str | None = None) -> int | None:
        """None when nothing says. Some models come with two windows, and only the run shows which it had."""
        if model:
            return self.rates.prices.window(model)
        steps = [step for step in self.script.steps if step.call.turn is not None]
        peak = max((step.usage.prompt for step in steps), default=0)
        return likely_window(self.script.trace, {step.call.model for step in steps}, peak, self.rates.prices)

    def lacking_lifetime(self, policy: Policy) -> list[str]:
        """The run's models whose provider does not offer the policy's cache lifetime."""
        models = {policy.model or step.call.model for step in self.script.steps}
        offered = self.rates.cache_terms
        return sorted(m for m in models if m and policy.lifetime and policy.lifetime not in offered(m).by_name)

    @cached_property
    def window(self) -> int:
        """The run's own, or an assumed one."""
        return self.model_window() or ASSUMED_WINDOW

    def window_on(self, model: str | None) -> int:
        return (self.model_window(model) or ASSUMED_WINDOW) if model else self.window

    def replay(
        self,
        policy: Policy,
        memories: Sequence[MemoryItem] = (),
        own: Sequence[ContextPolicy] = (),
        *,
        refetch: bool = False,
        detail: bool = True,
    ) -> Replay:
        """With `refetch` the agent asks again for each removed result that it used. `detail` adds turns and parts."""
        listed = self.window_on(policy.model)
        window = policy.working_window(listed)
        script = self.script
        props = Props(script.steps) if own or policy.own else self._props  # a user's code may do anything to an item
        props.reset()
        stage = Stage(script, props, policy, self.rates, self.habits, policy.window_for(listed), detail)
        stage.totals = totals = self._side_calls()
        context, recording = ReplayContext(stage, window), _Recording(stage, stage.cache.replaced, props)
        acts = [each.before_turn for each in policies_of(policy, window, memories, deepcopy(own) if own else ())]
        reused: dict[int, Reused] = {}
        turns, compactions, unseen = [], 0, 0
        presence, is_plain = stage.presence, stage.cache.as_recorded and not detail
        uses: Mapping[int, list[Use]] | None = None  # finding them is slow, and only an edit calls for them

        for step, items in zip(script.steps, props.by_step, strict=True):
            if (appended := step.appended) is not None:
                stage.append(step, appended, items)
            else:
                recording.apply(step)
            turn = step.call.turn
            if turn is None:
                if "compress" not in recording.replaced:
                    stage.bill_step()
                continue
            context.turn = turn
            for act in acts:
                act(context)
            context.turns_done += 1
            if stage.has_changed:
                unseen += recording.unseen()
            stage.arrived = []
            if presence.pending:
                presence.settle(turn)
            if uses is None and stage.has_edited:
                uses = script.uses
            fetches = False
            if uses and turn in uses and (lacking := recording.lacking(uses[turn], reused)):
                for use in lacking:
                    reused[use.result_seq] = Reused(self.blocks[use.result_seq], turn, use.evidence)
                if fetches := refetch:
                    self._fetch(stage, lacking, turn)
            if is_plain and not fetches and (rate := step.rate) is not None:
                stage.bill_plain_turn(step, rate)
                continue
            usage, cost = stage.bill_step(after_fetch=fetches)
            if detail:
                made, compactions = totals.compactions - compactions, totals.compactions
                turns.append(ReplayedTurn(step.call, step.usage.prompt, usage.prompt, usage.cache_read, cost, made))

        recording.finish()
        excesses = list(stage.excesses.values())
        found, shortened = list(reused.values()), bool(props.changed)
        return Replay(totals.finished(), window, presence, excesses, found, unseen, shortened, turns)

    def _fetch(self, stage: Stage, uses: list[Use], turn: int) -> None:
        stage.bill_fetch()
        for use in uses:
            block = self.blocks[use.result_seq]
            slot = stage.slot_for("tail") + 1
            stage.add_note(Item("tool_result", block.source, "history", block.text, block.tokens, turn, slot))


class _Recording:
    """Applies the recorded edits to a stage, except those of the sections that the policy replaces."""

    def __init__(self, stage: Stage, replaced: frozenset[str], props: Props) -> None:
        self.stage, self.replaced = stage, replaced
        self.items = props.by_seq.copy()  # by the seq of their block

    def apply(self, step: Step) -> None:
        stage, replaced, items = self.stage, self.replaced, self.items
        if step.failed_overflows:
            self._fail(step.failed_overflows)
        stage.step, unchanged = step, stage.layout.first_change
        for wipe in step.wipes:
            if wipe.section not in replaced:
                self._wipe(wipe.first_slot)
        for seq, template, section, stands_for, whole_tokens in step.arrivals:
            if section in replaced:
                if stands_for in items:
                    items[seq] = items[stands_for]
                continue
            item = items[seq] = copy_item(template)
            if whole_tokens and "offload" in replaced:
                item.kind, item.tokens = "tool_result", whole_tokens
            stage.enter(item)
        gone = []
        for departure in step.departures:
            if (leaving := items.get(departure.seq)) is not None and leaving.present:
                if departure.section in replaced:
                    stage.extras.append(leaving)
                else:
                    leaving.present = False  # a result may also stand in for its pointer
                    gone.append(leaving)
        if gone:
            stage.take_out(gone, min([item.slot for item in gone]))
        if "compress" not in replaced:
            stage.totals.compactions += step.compactions
        elif step.compactions and all(wipe.section for wipe in step.wipes):
            # Whatever else the client changed with its summary, it would have kept its cache without one.
            stage.layout.first_change = max(stage.layout.first_change, min(unchanged, step.first_slot))

    def _wipe(self, first_slot: int) -> None:
        stage = self.stage
        for item in stage.extras:
            if item.present and item.slot >= first_slot:
                stage.note_edit(item)
                stage.take_out([item], item.slot)
        stage.extras = [item for item in stage.extras if item.present]

    def _fail(self, overflows: int) -> None:
        """Calls that were refused as too long would be again, unless the context had become smaller."""
        stage = self.stage
        if not stage.items() or stage.layout.total >= stage.step.held:
            stage.totals.overflows += overflows

    def unseen(self) -> int:
        """Of the results that are new in this turn, those that it does not get whole."""
        stage = self.stage
        stage.has_changed = False
        unseen = 0
        for item in stage.arrived:
            if not item.whole and item.seq in stage.script.results:
                unseen += 1
        return unseen

    def lacking(self, uses: list[Use], fetched: dict[int, Reused]) -> list[Use]:
        lacking = []
        for use in uses:
            item = self.items.get(use.result_seq)
            if item and not (item.present and item.whole) and use.result_seq not in fetched:
                lacking.append(use)
        return lacking

    def finish(self) -> None:
        script = self.stage.script
        self._fail(script.last_overflows)
        if "compress" not in self.replaced:
            self.stage.totals.compactions += script.last_compactions
