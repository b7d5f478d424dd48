"""One run, ready to be replayed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import count
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from tracekit.cost.pricing import PriceBook
from tracekit.drift.findings import Lot, read_lot
from tracekit.policies import ContextPolicy, Policy
from tracekit.policies.memory import MemoryItem
from tracekit.policies.replay.intent import Intent
from tracekit.policies.replay.loop import Replay, Replayer
from tracekit.policies.replay.presence import Presence, Status
from tracekit.policies.replay.script import Script
from tracekit.simulate.results import EventRisk, Outcome, ReusedResult, RuleRisk, Simulation, TurnFigures
from tracekit.workspace import Workspace

if TYPE_CHECKING:
    from tracekit.drift import Goal

_IN_CONTEXT: dict[Status, bool | None] = {"in": True, "unknown": None, "out": False}


class Subject:
    def __init__(self, intent: Intent, prices: PriceBook, beside: Mapping[str, Intent] = {}) -> None:
        self.intent, self.run = intent, intent.trace.run
        self.beside = beside  # the runs that were read with it
        self._prices = prices

    def without_rules(self) -> "Subject":
        """For policies that leave the human's words alone. Finding the rules takes as long as ten replays."""
        intent = Intent(self.intent.trace)
        intent.rules = []
        return Subject(intent, self._prices)

    @cached_property
    def replayer(self) -> Replayer:
        return Replayer(Script(self.intent), self._prices)

    @cached_property
    def _as_recorded(self) -> Presence:
        return self.replayer.replay(Policy(), detail=False).presence

    @cached_property
    def _spans(self) -> dict[int, range]:
        """By rule, the replayed turns on which it was in force."""
        turns = [step.call for step in self.replayer.script.steps if step.call.turn is not None]
        return self.intent.turns_in_force(turns)

    @cached_property
    def _recorded_turns_out(self) -> list[int]:
        return self._turns_out(self._as_recorded) if self._spans else []

    @cached_property
    def _upper_bound_calls(self) -> int:
        return sum(step.call.cache_unknown for step in self.replayer.script.steps)

    def _turns_out(self, presence: Presence) -> list[int]:
        return [len(turns) - presence.turns(rule, turns, "in") for rule, turns in self._spans.items()]

    def outcome(
        self, policy: Policy, memories: Sequence[MemoryItem] = (), own: Sequence[ContextPolicy] = ()
    ) -> Outcome:
        """The totals alone."""
        return self._outcome(*self._both_ends(policy, memories, own, detail=False))

    def outcomes(self, policies: Sequence[Policy], memories: Callable[[Policy], Sequence[MemoryItem]]) -> list[Outcome]:
        """Policies that must act alike on this run share a replay.

        A threshold that was never reached gives the same as any higher one, and as none at all if the run has no
        compaction to replace. So the lowest go first. Likewise, to have offloaded nothing is to have no such section.
        """
        pairs = [(bare if self._offloads_nothing(f.policy) else f, bare) for f, bare in _forms(tuple(policies))]
        sections = self.replayer.script.sections
        known: dict[int, Outcome] = {}
        unreached: dict[int, Outcome] = {}
        for form, bare in sorted(pairs, key=lambda pair: (self._threshold(pair[0].policy), not pair[0].policy.offload)):
            if outcome := known.get(form.number) or unreached.get(form.rest):
                known[form.number] = outcome
                continue
            ends = self._both_ends(form.policy, memories(form.policy), (), detail=False)
            outcome = self._outcome(*ends)
            is_bare = not ("offload" in sections or form.policy.own or any(end.shortened for end in ends))
            for alike in (form, bare) if is_bare else (form,):
                known[alike.number] = outcome
                if form.policy.is_on("compress") and not any(end.totals.compactions for end in ends):
                    unreached[alike.rest] = outcome
                    if "compress" not in sections:
                        unreached[alike.uncompressed] = outcome
        return [known[form.number] for form, _ in pairs]

    def _threshold(self, policy: Policy) -> float:
        if policy.compress is None:
            return inf
        return policy.compress.threshold(policy.working_window(self.replayer.window_on(policy.model)))

    def _offloads_nothing(self, policy: Policy) -> bool:
        script, offload = self.replayer.script, policy.offload
        if offload is None or "offload" in script.sections or policy.own:
            return False
        waits = max(offload.after_turns, offload.every_n_turns - 1) if offload.after_turns else 0
        return offload.over_tokens >= self._largest_result or waits >= len(script.steps)

    @cached_property
    def _largest_result(self) -> int:
        return max((block.tokens for block in self.intent.trace.blocks if block.kind == "tool_result"), default=0)

    def _both_ends(
        self, policy: Policy, memories: Sequence[MemoryItem], own: Sequence[ContextPolicy], *, detail: bool
    ) -> tuple[Replay, Replay]:
        """The replay with no re-fetch, and the one with them all."""
        replay = self.replayer.replay(policy, memories, own, detail=detail)
        if not replay.reused:
            return replay, replay
        return replay, self.replayer.replay(policy, memories, own, refetch=True, detail=detail)

    def _outcome(self, replay: Replay, fetching: Replay) -> Outcome:
        # A re-fetch can bring a summary forward and so, by luck, lower the bill. That is no end of a range.
        dearer = (fetching.totals.whole_cost_usd or 0) >= (replay.totals.whole_cost_usd or 0)
        before, after = self._recorded_turns_out, self._turns_out(replay.presence)
        return Outcome(
            recorded=self.replayer.recorded,
            simulated=replay.totals,
            refetched=fetching.totals if dearer else replay.totals,
            recorded_rule_turns_out=sum(before),
            rule_turns_out=sum(after),
            rule_turns_added=sum(max(0, now - then) for then, now in zip(before, after, strict=True)),
            rules_exposed=sum(now > then for then, now in zip(before, after, strict=True)),
            reused_results=len(replay.reused),
            unseen_results=replay.unseen,
            upper_bound_calls=self._upper_bound_calls,
        )

    def simulation(
        self, policy: Policy, memories: Sequence[MemoryItem] = (), own: Sequence[ContextPolicy] = ()
    ) -> Simulation:
        replay, fetching = self._both_ends(policy, memories, own, detail=True)
        return Simulation.summed(
            [self._outcome(replay, fetching)],
            run_id=self.run.run_id,
            policy=policy.model_dump(exclude_none=True),
            window=replay.window,
            window_assumed=not policy.window_for(self.replayer.model_window(policy.model) or 0),
            estimated=self.replayer.script.estimated,
            recalled=bool(memories),
            lacking_lifetime=self.replayer.lacking_lifetime(policy),
            unsized_pointers=self.replayer.script.unsized_pointers if policy.offload else 0,
            quotas_exceeded=replay.excesses,
            rules=[self._rule_risk(rule, turns, replay.presence) for rule, turns in self._spans.items()],
            drift_events=self._event_risks(replay.presence),
            reused=[
                ReusedResult(block.tool_call_id, block.name, block.turn, block.tokens, turn, evidence)
                for block, turn, evidence in replay.reused
            ],
            turns=[
                TurnFigures(call.turn or 0, recorded, prompt, read, call.cost_usd, cost, compactions > 0)
                for call, recorded, prompt, read, cost, compactions in replay.turns
            ],
        )

    def _rule_risk(self, index: int, turns: range, presence: Presence) -> RuleRisk:
        rule, unknown = self.intent.rules[index], presence.turns(index, turns, "unknown")
        before, after = (len(turns) - side.turns(index, turns, "in") for side in (self._as_recorded, presence))
        return RuleRisk(rule.rule_id, rule.quote, len(turns), before, after, unknown)

    def _event_risks(self, presence: Presence) -> list[EventRisk]:
        indexes = {rule.rule_id: index for index, rule in enumerate(self.intent.rules)}
        risks = []
        for event in self.intent.analysis.events:
            if event.rule_id is None or event.rule_id not in indexes:
                continue
            before, after = (side.at(indexes[event.rule_id], event.turn) for side in (self._as_recorded, presence))
            in_context = event.rule_in_context if after == before else _IN_CONTEXT[after]
            risks.append(
                EventRisk(event.turn, event.kind, event.action, event.rule_id, event.rule_in_context, in_context)
            )
        return risks


class _Form(NamedTuple):
    """A policy with numbers that stand for its settings, since hashing those takes as long as a short replay."""

    policy: Policy
    number: int
    rest: int  # without those that only set the threshold of a summary
    uncompressed: int  # and without the compress section


@lru_cache(maxsize=4)
def _forms(policies: tuple[Policy, ...]) -> list[tuple[_Form, _Form]]:
    """Each policy as it is, and without its offload section."""
    numbers: defaultdict[Policy, int] = defaultdict(count().__next__)

    def form(policy: Policy) -> _Form:
        compress = policy.compress and policy.compress.model_copy(update={"soft_ratio": 0})
        uses_window = policy.budget or policy.own or (compress and compress.keep_ratio)
        window = {"max_window": policy.max_window if uses_window else None}
        others = (numbers[policy.model_copy(update=window | {"compress": each})] for each in (compress, None))
        return _Form(policy, numbers[policy], *others)

    return [(form(policy), form(policy.model_copy(update={"offload": None}))) for policy in policies]


def read_subjects(workspace: Workspace, lot: Lot, goal: "Goal | None") -> Iterator[Subject]:
    """The store is closed again before the first is replayed, so that an ingest need not wait."""
    with workspace.read() as store:
        runs = read_lot(store, lot, unread=["limits"])
    prices = workspace.prices
    intents = {trace.run.run_id: Intent(trace, ancestors, goal) for trace, ancestors in runs}
    for intent in intents.values():
        yield Subject(intent, prices, intents)
