"""The recorded run beside its replays under a handful of policies."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from tracekit.policies import Policy, load_policy, preset_names
from tracekit.simulate import Outcome, check_model
from tracekit.simulate.recall import Recall
from tracekit.simulate.runner import Runner
from tracekit.simulate.subject import Subject
from tracekit.simulate.sweep import MIN_SAVING, chosen_for
from tracekit.workspace import Workspace

if TYPE_CHECKING:
    from tracekit.drift import Goal

SWEEPS_CHOICE = "the sweep's choice"


@dataclass
class Replays:
    outcomes: dict[str, Outcome]  # by policy, the cheapest first
    best: str | None  # None when none saves
    best_context: list[int]  # its prompt tokens at each turn
    swept: bool  # the default sweep was tried too
    choice: str | None  # the name of the point that it chose

    @property
    def first(self) -> Outcome:
        """Every outcome has the same recorded side."""
        return next(iter(self.outcomes.values()))


def _presets() -> dict[str, Policy]:
    """`starter` is left out: a real client's fixed prompt alone can fill its window."""
    return {name: load_policy(preset=name) for name in preset_names() if name != "starter"}


def replay(workspace: Workspace, run_id: str, named: Mapping[str, Policy] | None, goal: "Goal | None") -> Replays:
    """With none named: the presets, and what the default sweep chooses for the run."""
    policies = _presets() if named is None else named
    for policy in policies.values():
        check_model(workspace, policy)
    runner = Runner(workspace, [run_id], goal)
    job = partial(_replay, policies, Recall(runner, policies.values()), named is None)
    return runner.each([job], in_parallel=False)[0][run_id]


def _replay(policies: Mapping[str, Policy], recall: Recall, sweeps: bool, subject: Subject) -> Replays:
    choice = None
    if sweeps and (point := chosen_for(subject)):
        policies, choice = {**policies, SWEEPS_CHOICE: point.policy}, point.name
    tried = {name: subject.outcome(policy, recall.for_run(subject, policy)) for name, policy in policies.items()}
    outcomes = dict(sorted(tried.items(), key=lambda pair: _dear_end(pair[1])))
    savers = [name for name, outcome in outcomes.items() if _saves(outcome)]
    if not savers:
        return Replays(outcomes, None, [], sweeps, choice)
    best = min(savers, key=lambda name: outcomes[name].rule_turns_added > 0)
    simulation = subject.simulation(policies[best], recall.for_run(subject, policies[best]))
    by_turn = {figures.turn: figures.prompt_tokens for figures in simulation.turns}
    turns = [call.turn or 0 for call in subject.intent.trace.turns if not call.inherited]
    return Replays(outcomes, best, [by_turn.get(turn, 0) for turn in turns], sweeps, choice)


def _dear_end(outcome: Outcome) -> tuple[float, int]:
    return outcome.refetched.whole_cost_usd or 0, outcome.refetched.prompt_tokens


def _saves(outcome: Outcome) -> bool:
    """Even with every re-fetch, by more than the replay's error, with no more overflows and no unseen result."""
    before, saving = outcome.recorded.whole_cost_usd, outcome.refetch_saving_usd
    if not before or saving is None or outcome.simulated.unpriced_calls > outcome.recorded.unpriced_calls:
        return False
    if outcome.unseen_results:
        return False
    return saving >= before * MIN_SAVING and outcome.simulated.overflows <= outcome.recorded.overflows
