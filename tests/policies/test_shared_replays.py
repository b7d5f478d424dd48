"""A sweep shares replays among policies that act alike. Each must still get what it would have got alone."""

from dataclasses import replace

import pytest
from builders import Claude
from metered import Metered

from tracekit.cost import ledger
from tracekit.cost.pricing import PriceBook
from tracekit.policies import Policy
from tracekit.policies.replay.intent import Intent
from tracekit.simulate.subject import Subject

PRICES = PriceBook()
POLICIES = [
    Policy(window=50_000, offload=offload, compress=compress, todo_state=todo)
    for offload in (
        None,
        {"over_tokens": 2000},
        {"over_tokens": 3000},
        {"over_tokens": 500, "after_turns": 12},
        {"over_tokens": 500, "after_turns": 1, "every_n_turns": 4},
    )
    for compress in (None, {"enabled": False}, {"soft_ratio": 0.8}, {"soft_ratio": 0.4}, {"soft_ratio": 0.6})
    for todo in (None, {})
] + [Policy(max_window=window, compress={"soft_ratio": ratio}) for window in (None, 30_000) for ratio in (0.5, 0.8)]


LOGS = [
    Metered().work(2).end(),
    Metered().work(3).end(),
    Metered("Never run pip install.").look("cart.py", 3000).work(14).change("cart.py").end(),
    Metered().look("cart.py", 3000).work(4).summarised(500).work(4).end(),
    Metered().work(3).miss(minutes=9).ask("Never push.").work(9).miss(seconds=1).work(2).end(),
]


def subject_of(log):
    trace = log.trace()
    ledger.prepare(trace, no_text="")
    return Subject(Intent(trace), PRICES)


@pytest.mark.parametrize("log", LOGS)
def test_sharing_changes_no_outcome(log):
    shared = subject_of(log).outcomes(POLICIES, lambda _: ())
    assert shared == [subject_of(log).outcome(policy) for policy in POLICIES]
    assert len(set(map(id, shared))) < len(POLICIES)


def test_an_offload_that_summaries_always_forestall_stands_for_none():
    compress = {"soft_ratio": 0.3, "summary_tokens": 100, "keep_turns": 1}  # every fifth turn or so
    offloads = (None, {"over_tokens": 500, "after_turns": 12}, {"over_tokens": 500, "after_turns": 2})
    policies = [Policy(window=50_000, compress=compress, offload=offload) for offload in offloads]
    none, late, early = subject_of(Metered().work(20).end()).outcomes(policies, lambda _: ())
    assert none.simulated.compactions > 1
    assert late is none
    assert early.simulated.prompt_tokens < none.simulated.prompt_tokens


@pytest.mark.parametrize("log", LOGS)
@pytest.mark.parametrize("refetch", [False, True])
def test_totals_alone_are_those_of_a_detailed_replay(log, refetch):
    replayer = subject_of(log).replayer
    parts = dict.fromkeys(("compaction_cost_usd", "todo_cost_usd", "recall_cost_usd"))  # which need the detail
    for policy in POLICIES:
        quick, full = (replayer.replay(policy, refetch=refetch, detail=detail).totals for detail in (False, True))
        assert replace(quick, **parts) == replace(full, **parts)


def test_what_a_users_policy_does_to_an_item_reaches_no_later_replay():
    class Careless:
        def before_turn(self, context):
            for item in context.arrived:
                item.tokens = 1

    subject, policy = subject_of(LOGS[2]), Policy(offload={"over_tokens": 2000})
    subject.outcome(Policy(), own=[Careless()])
    assert subject.outcome(policy).unseen_results == 1


@pytest.mark.parametrize(("manifest", "kind"), [("rich==13.0", "constraint"), ("click==8.0", "rejection")])
def test_rules_found_without_checking_actions_still_know_what_the_run_had_read(manifest, kind):
    log = Claude().user("Add a table. Never push.").read("requirements.txt", manifest).bash("pip install rich")
    intent = Intent(log.user("Don't add new dependencies.").say().trace())
    assert [rule.kind for rule in intent.rules] == [rule.kind for rule in intent.analysis.rules] == ["constraint", kind]
