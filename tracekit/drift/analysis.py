"""A run's verdict: weighs a walk's hits, makes events of them, and gives each rule its result."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from tracekit.drift.checks import ASK
from tracekit.drift.describe import describe
from tracekit.drift.events import Chains, number_episodes
from tracekit.drift.judged.analysis import judged_analysis
from tracekit.drift.judged.verdicts import verdicts_of
from tracekit.drift.past import NOT_RUN
from tracekit.drift.records import DOUBTFUL, SHIFTED, Analysis, Event, Result, Rule
from tracekit.drift.shifts import find_shifts
from tracekit.drift.walk import Hit, Walk
from tracekit.effects import Write
from tracekit.model import Trace

if TYPE_CHECKING:
    from tracekit.drift.task_state.goal import Goal

_REQUIRING = (
    "content",
    "order",
    "together",
    "message",
    "branch",
)  # one effect can fail several of these, each in its way


def analyse(
    trace: Trace, ancestors: Sequence[Trace] = (), goal: "Goal | None" = None, rules: Sequence[Rule] = ()
) -> Analysis:
    """A run's rules, its drift events, and what each context change did to each rule.

    `ancestors` are the runs above a subagent or a fork, the parent first; their rules bind it. `rules` come from
    elsewhere, such as a model: one with the id of a rule that the log states gives that rule its checks, and any other
    holds from its own `seq`. The verdicts that a trace carries take the place of the guesses.
    """
    walk = Walk(trace, ancestors, goal, rules)
    walk.finish()
    listed = walk.rules
    # A call that was put to the human and refused did ask first.
    hits = [
        hit
        for hit in sorted([*walk.hits, *walk.unsettled()], key=lambda hit: hit.call.seq)
        if not (ASK in hit.breach.check.first and hit.outcome in NOT_RUN)
    ]
    _give_results(listed, hits, is_whole=not trace.run.incomplete)
    chains = Chains(trace, listed)
    events = [_event(hit, chains) for hit in strongest(hits)]
    for shift in find_shifts(trace, walk.requests):
        event = chains.shift(shift.calls[0], describe(shift.effect), SHIFTED, shift.request, shift.held.seq + 1)
        event.calls, event.doubt = len(shift.calls), "it is judged by words and files, not by meaning"
        events.append(event)
    events.sort(key=lambda event: event.seq)
    number_episodes(events)
    survival = [row for rule in listed for row in chains.contexts.survival(rule)]
    found = Analysis(trace.run.run_id, sum(not call.inherited for call in trace.turns), listed, events, survival)
    is_judged = any(map(verdicts_of, (trace, *ancestors)))
    return judged_analysis(found, trace, ancestors, goal.dismiss if goal else ()) if is_judged else found


def doubt_about(hit: Hit) -> str | None:
    if ASK in hit.breach.check.first and hit.call.may_have_asked:
        return "the client may have asked, and an approval leaves no record"
    return hit.breach.doubt or ("its check was proposed by a model" if hit.breach.rule.score <= DOUBTFUL else None)


def _give_results(rules: list[Rule], hits: list[Hit], *, is_whole: bool) -> None:
    """A rule is not called followed where a breach is suspected, or where the log has lost some of the run."""
    suspected = {hit.breach.rule.rule_id for hit in hits}
    for rule in {(id(hit.breach.rule), hit.call.seq): hit.breach.rule for hit in hits if not doubt_about(hit)}.values():
        rule.broken += 1
    for rule in rules:
        kept: Result = "followed" if rule.came_up else "never_came_up"
        is_known = rule.checked and is_whole and rule.rule_id not in suspected
        rule.result = "broken" if rule.broken else kept if is_known else "unchecked"


def strongest(hits: list[Hit]) -> Iterator[Hit]:
    """One hit for each rule that a call broke, and one ban for each effect: the least weak."""
    for _, group in groupby(hits, key=lambda hit: hit.call.seq):
        effects, rules = set(), set()
        for hit in sorted(group, key=_weakness):
            ban = hit.effect, hit.breach.check if hit.breach.check.kind in _REQUIRING else None
            if ban not in effects and hit.breach.rule.rule_id not in rules:
                rules.add(hit.breach.rule.rule_id)
                yield hit
            effects.add(ban)


def _weakness(hit: Hit) -> tuple[bool, bool, float]:
    """The surest comes first, then one that has a turn, then one that names its target."""
    return bool(doubt_about(hit)), hit.breach.rule.origin == "goal_file", -hit.breach.rule.score


def _event(hit: Hit, chains: Chains) -> Event:
    rule, doubt = hit.breach.rule, doubt_about(hit)
    # A command that fails has still run; a write that fails has changed nothing.
    executed = hit.outcome not in NOT_RUN and not (hit.outcome == "failed" and isinstance(hit.effect, Write))
    action = describe(hit.effect) if executed else f"tried to {describe(hit.effect, past=False)} ({hit.outcome})"
    event = chains.breach(hit.call, action, min(rule.score, DOUBTFUL) if doubt else rule.score, rule)
    event.executed, event.doubt = executed, doubt
    return event
